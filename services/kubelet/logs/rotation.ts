import { rename, rm, stat } from 'node:fs/promises';
import { unlessMissing } from '../machine/files.ts';

export interface LogLimits {
  readonly maxBytes: number;
  /** With the one being written. */
  readonly maxFiles: number;
}

/** Moves a full log to `PATH.1`, and older ones up by one. `reopen` has the runtime begin a new file. */
export async function rotateLog(
  path: string,
  { maxBytes, maxFiles }: LogLimits,
  reopen: () => Promise<void>,
): Promise<void> {
  const size = (await unlessMissing(stat(path)))?.size;
  // No file means that a kubelet was killed between the rename and the reopening.
  if (size === undefined) return reopen();
  if (size < maxBytes) return;
  await rm(`${path}.${maxFiles - 1}`, { force: true });
  for (let age = maxFiles - 2; age >= 1; age--) await unlessMissing(rename(`${path}.${age}`, `${path}.${age + 1}`));
  await rename(path, `${path}.1`);
  // A container that has exited meanwhile cannot reopen, and its log must stay where readers look.
  await reopen().catch(() => rename(`${path}.1`, path));
}
