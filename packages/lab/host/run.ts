import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { UserError } from '#process/errors';

/** Runs a command to its end with `input` as its standard input, and gives what it printed. */
export async function run(
  [program = '', ...args]: readonly string[],
  env: NodeJS.ProcessEnv,
  input: string | Readable = '',
): Promise<string> {
  const child = spawn(program, args, { env });
  // A command that fails stops reading, and its own message says more than the broken pipe does.
  child.stdin.on('error', () => {});
  const source = typeof input === 'string' ? Readable.from([input]) : input;
  source.once('error', () => child.kill()).pipe(child.stdin);
  try {
    const [output, complaint] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    if (child.exitCode !== 0) throw new UserError(complaint.trim() || `${program} failed without a message`);
    return output;
  } finally {
    source.destroy();
  }
}
