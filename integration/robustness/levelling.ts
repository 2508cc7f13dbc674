import { median } from '../bench/row.ts';

/** How far a level may rise between two thirds of a run: the larger of a share of it and an amount. */
export interface Tolerance {
  readonly percent: number;
  readonly amount: number;
}

export interface Levels {
  /** The median of each third of the samples. A median passes over bursts, and the collector's saw teeth. */
  readonly thirds: readonly [number, number, number];
  readonly levelsOff: boolean;
}

/** The first third fills caches and histories, so only the last two are compared. Too few samples do not pass. */
export function judgeLevels(samples: readonly number[], { percent, amount }: Tolerance): Levels {
  const third = (index: number): number =>
    median(samples.slice(Math.floor((index * samples.length) / 3), Math.floor(((index + 1) * samples.length) / 3)));
  const [first, middle, last] = [third(0), third(1), third(2)];
  return { thirds: [first, middle, last], levelsOff: last - middle <= Math.max(amount, (middle * percent) / 100) };
}
