import { median } from '../bench/row.ts';

export interface Rule {
  /** The level of a stretch of samples. */
  readonly levelOf: (samples: number[]) => number;
  /** How far the level may rise in the last third of a run. */
  readonly allowedRise: (level: number) => number;
}

/** In MB. A median passes over bursts and the collectors' saw teeth, but a heap still grows and shrinks in steps. */
export const MEMORY_RULE: Rule = { levelOf: median, allowedRise: (level) => Math.max(5, level / 10) };

/** Work in hand holds descriptors, and more of them on a busy machine. Only a leak raises the least. */
export const DESCRIPTOR_RULE: Rule = { levelOf: (samples) => Math.min(...samples), allowedRise: () => 2 };

export interface Levels {
  readonly thirds: readonly [number, number, number];
  readonly levelsOff: boolean;
}

/** The last third is compared with the higher of the two before it, in which caches and histories have filled. */
export function judgeLevels(samples: readonly number[], { levelOf, allowedRise }: Rule): Levels {
  const third = (index: number): number =>
    levelOf(samples.slice(Math.floor((index * samples.length) / 3), Math.floor(((index + 1) * samples.length) / 3)));
  const [first, middle, last] = [third(0), third(1), third(2)];
  const reached = Math.max(first, middle);
  return { thirds: [first, middle, last], levelsOff: samples.length >= 3 && last - reached <= allowedRise(reached) };
}
