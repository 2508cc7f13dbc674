import { spawn } from 'node:child_process';
import { text } from 'node:stream/consumers';
import { UserError } from '#process/errors';

/** A process that makes namespaces and then keeps them in being. */
export interface Holder {
  readonly pid: number;
  readonly exited: Promise<void>;
  kill(): void;
}

/** Resolves when the command prints, which it does once its namespaces are ready. */
export function startHolder([program = '', ...args]: readonly string[], env: NodeJS.ProcessEnv): Promise<Holder> {
  const child = spawn(program, args, { env, cwd: '/', stdio: ['ignore', 'pipe', 'pipe'] });
  const exited = new Promise<void>((resolve) => child.once('exit', () => resolve()));
  return new Promise((resolve, reject) => {
    child.once('error', reject);
    child.stdout.once('data', () => resolve({ pid: child.pid ?? 0, exited, kill: () => void child.kill('SIGKILL') }));
    text(child.stderr).then((complaint) => {
      reject(new UserError(`cannot make a host: ${complaint.trim()}\n\`pinnace doctor\` checks this machine`));
    }, reject);
  });
}
