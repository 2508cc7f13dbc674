import type { Contender, Running } from './contenders/contender.ts';

/** What a row is given for one measurement of one side. */
export interface Trial {
  readonly side: 'pinnace' | 'peer';
  /** Starts this side's cluster. It is stopped after the measurement. */
  readonly start: (nodes?: number) => Promise<Running>;
  readonly startOf: <T extends Running>(contender: Contender<T>, nodes: number, args?: string[]) => Promise<T>;
  /** A count or a time, shrunk by `--scale`. */
  readonly scaled: (amount: number) => number;
}

export interface Row {
  /** As `--only` takes it. */
  readonly name: string;
  readonly title: string;
  /** More is better for a rate, which ends in `/s`. Less is better for the rest. */
  readonly unit: 'ms' | 's' | 'MB' | '%' | 'connections' | `${string}/s`;
  /** It runs real containers. */
  readonly needsRoot?: boolean;
  /** It takes minutes, and is measured only under `--slow`. */
  readonly isSlow?: boolean;
  /** `slow` if only the peer takes minutes, and `none` if the row is about Pinnace alone. */
  readonly peer?: 'slow' | 'none';
  /** How long one measurement may take, if the usual three minutes could be too few. */
  readonly limitMs?: number;
  measure(trial: Trial): Promise<number>;
}

export const perSecond = (count: number, tookMs: number): number => (count * 1000) / tookMs;

export const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((left, right) => left - right);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

/** Runs `once` for each index in turn, and gives the median of what it returns. */
export async function medianOf(count: number, once: (index: number) => Promise<number>): Promise<number> {
  const results: number[] = [];
  for (let index = 0; index < count; index++) results.push(await once(index));
  return median(results);
}

export async function timeMs(work: () => Promise<unknown>): Promise<number> {
  const startedMs = performance.now();
  await work();
  return performance.now() - startedMs;
}

export function expectCount(what: string, found: number, expected: number): void {
  if (found !== expected) throw new Error(`expected ${expected} ${what}, found ${found}`);
}
