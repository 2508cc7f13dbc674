import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 25;

/** Resolves to the first truthy result of `probe`. A probe that throws, as a failed `expect` does, is tried again. */
export async function until<T>(
  what: string,
  probe: () => T | Promise<T>,
  timeoutMs: number = 30_000,
): Promise<Exclude<T, false | null | undefined>> {
  const deadlineMs = performance.now() + timeoutMs;
  let last: unknown;
  while (performance.now() < deadlineMs) {
    try {
      const result = await probe();
      if (result) return result as Exclude<T, false | null | undefined>;
      last = undefined;
    } catch (error) {
      last = error;
    }
    await sleep(POLL_MS);
  }
  throw new Error(`waited ${timeoutMs} ms in vain for ${what}`, { cause: last });
}
