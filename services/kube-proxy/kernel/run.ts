import { execFile } from 'node:child_process';
import { hasCode, UserError } from '#process/errors';

const TIME_LIMIT_MS = 20_000;

/** Runs one of the network's tools, with no shell, and gives what it printed. */
export function run(program: 'ip' | 'bridge' | 'nft' | 'conntrack', args: string[], input?: string): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { timeout: TIME_LIMIT_MS }, (error, stdout, stderr) => {
      if (!error) resolve(stdout);
      else if (hasCode(error, 'ENOENT'))
        reject(new UserError(`${program} is not on PATH: run pinnace doctor --install`));
      else reject(new Error(`${program} ${args.join(' ')}: ${stderr.trim() || error.message}`));
    });
    // A program that exits early closes the pipe, and its exit status says why.
    child.stdin?.on('error', () => {}).end(input);
  });
}
