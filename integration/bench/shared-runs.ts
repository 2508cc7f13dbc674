import type { Trial } from './row.ts';

export type Measure<T> = (trial: Trial) => Promise<T>;

/** For two rows whose figures come from one long run. The second takes the first's results, or runs if there are none. */
export function sharedByTwoRows<T>(run: Measure<T>): [Measure<T>, Measure<T>] {
  const kept: T[] = [];
  const first: Measure<T> = async (trial) => {
    const result = await run(trial);
    kept.push(result);
    return result;
  };
  return [first, async (trial) => kept.shift() ?? run(trial)];
}
