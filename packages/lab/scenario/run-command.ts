import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { hasCode } from '#process/errors';

const MAX_KEPT_CHARS = 2000;

export interface CommandOptions {
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  readonly signal: AbortSignal;
}

/** Runs a scenario's shell command. If it fails or is aborted, this gives the end of what it printed. */
export async function runCommand(command: string, { cwd, env, signal }: CommandOptions): Promise<string | undefined> {
  // In a process group of its own, so that all that it starts can be ended with it.
  const child = spawn('sh', ['-c', command], { cwd, env, stdio: ['ignore', 'pipe', 'pipe'], detached: true });
  const endGroup = (): void => {
    try {
      if (child.pid !== undefined) process.kill(-child.pid, 'SIGKILL');
    } catch (error) {
      if (!hasCode(error, 'ESRCH')) throw error;
    }
  };
  let printed = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (chunk: string) => (printed = (printed + chunk).slice(-MAX_KEPT_CHARS)));
  }
  signal.addEventListener('abort', endGroup);
  await once(child.once('exit', endGroup), 'close');
  signal.removeEventListener('abort', endGroup);
  if (child.exitCode === 0) return undefined;
  const how = child.exitCode === null ? 'it ran out of time' : `it exited with code ${child.exitCode}`;
  return printed.trim() ? `${how}: ${printed.trim()}` : how;
}
