import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { hasCode, UserError } from '#process/errors';
import type { ClusterFolder } from '../cluster/folder.ts';
import type { ClusterSpec } from '../cluster/spec.ts';
import { run } from '../host/run.ts';
import type { Progress } from '../programs/program.ts';
import { type Answer, lockFile, type StartReport, supervisorLog, type Verbs, withSocketPath } from './protocol.ts';

const LOCK_IS_HELD = 75;

export class NotRunningError extends UserError {}
export class BusyError extends UserError {}

async function dial(folder: ClusterFolder): Promise<Socket> {
  try {
    return await withSocketPath(folder, async (path) => {
      const socket = connect(path);
      await once(socket, 'connect');
      return socket;
    });
  } catch (error) {
    if (hasCode(error, 'EACCES')) throw new UserError(`the cluster in ${folder.path} is another user's. Use sudo`);
    if (!hasCode(error, 'ENOENT', 'ECONNREFUSED')) throw error;
    folder.require();
    throw new NotRunningError(`the cluster in ${folder.path} is not running. Start it with \`pinnace up\``);
  }
}

export async function ask<Verb extends keyof Verbs>(
  folder: ClusterFolder,
  verb: Verb,
  request: Parameters<Verbs[Verb]>[0],
): Promise<Awaited<ReturnType<Verbs[Verb]>>> {
  const socket = await dial(folder);
  socket.end(JSON.stringify({ verb, request }));
  const reply = await text(socket).catch(() => '');
  if (reply === '') throw new NotRunningError(`the cluster in ${folder.path} stopped before it answered`);
  const answer = JSON.parse(reply) as Answer;
  if ('error' in answer) throw new UserError(answer.error);
  return answer.result as Awaited<ReturnType<Verbs[Verb]>>;
}

/** For `.catch`, where a cluster that is not running is an answer too. */
export function ignoreNotRunning(error: unknown): undefined {
  if (error instanceof NotRunningError) return undefined;
  throw error;
}

/** The supervisor holds the folder's lock for as long as it lives. */
export async function supervisorExit(folder: ClusterFolder, env: NodeJS.ProcessEnv): Promise<void> {
  await run(['flock', lockFile(folder), 'true'], env);
}

export interface LaunchOptions {
  readonly folder: ClusterFolder;
  readonly spec: ClusterSpec;
  /** The command that runs `pinnace`. */
  readonly self: readonly string[];
  readonly progress: Progress;
  readonly signal: AbortSignal;
}

/** Starts a supervisor that outlives this process. If the cluster does not come up, it has exited when this rejects. */
export function launchSupervisor({ folder, spec, self, progress, signal }: LaunchOptions): Promise<void> {
  const log = openSync(supervisorLog(folder), 'a', 0o600);
  const lock = ['--nonblock', '--no-fork', `--conflict-exit-code=${LOCK_IS_HELD}`, lockFile(folder)];
  const child = spawn('flock', [...lock, ...self, 'supervise', '--dir', folder.path], {
    detached: true,
    stdio: ['ignore', log, log, 'ipc'],
  });
  closeSync(log);
  const interrupt = (): void => void child.kill('SIGTERM');
  signal.addEventListener('abort', interrupt);

  return new Promise<void>((resolve, reject) => {
    let failure = `the supervisor ended unexpectedly. ${supervisorLog(folder)} may say why`;
    child.on('message', (report: StartReport) => {
      if ('progress' in report) return progress(report.progress);
      if ('error' in report) return void (failure = report.error);
      child.disconnect();
      child.unref();
      resolve();
    });
    child.once('error', (error) => reject(new UserError(`cannot run flock (${error.message}). Install util-linux`)));
    child.once('close', (code) => {
      if (code === LOCK_IS_HELD) reject(new BusyError(`another pinnace is starting or stopping ${folder.path}`));
      else reject(new UserError(signal.aborted ? 'interrupted' : failure));
    });
    // A supervisor that is refused the lock reads nothing, and its exit code tells.
    child.send(spec, () => {});
  }).finally(() => signal.removeEventListener('abort', interrupt));
}
