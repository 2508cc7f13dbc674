import { setImmediate as nextTurn } from 'node:timers/promises';

const WORK_BETWEEN_PAUSES_MS = 10;

/** Like `map`, but other requests get their turn meanwhile, so that a long list delays no Lease. */
export async function mapWithPauses<T, R>(items: readonly T[], convert: (item: T) => R): Promise<R[]> {
  const converted: R[] = [];
  let pauseAtMs = performance.now() + WORK_BETWEEN_PAUSES_MS;
  for (const item of items) {
    converted.push(convert(item));
    if (performance.now() < pauseAtMs) continue;
    await nextTurn();
    pauseAtMs = performance.now() + WORK_BETWEEN_PAUSES_MS;
  }
  return converted;
}
