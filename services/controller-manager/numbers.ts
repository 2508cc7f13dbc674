export const sum = <T>(items: readonly T[], amountOf: (item: T) => number | undefined): number =>
  items.reduce((total, item) => total + (amountOf(item) ?? 0), 0);

export const count = <T>(items: readonly T[], counts: (item: T) => boolean): number =>
  sum(items, (item) => Number(counts(item)));

/** The API leaves out most counts that are zero. A status that had them would always seem to differ from the stored one. */
export const unlessZero = (amount: number): number | undefined => amount || undefined;

/** The API leaves out empty lists too. */
export const unlessEmpty = <T>(items: T[] | undefined): T[] | undefined => (items?.length ? items : undefined);

/** Reads a field such as `maxSurge`, which is a count or a percentage of `total`. */
export function countOrShare(
  value: number | string | undefined,
  total: number,
  round: (share: number) => number,
): number {
  return typeof value === 'string' ? round((parseInt(value, 10) * total) / 100) : (value ?? 0);
}

export const range = (length: number): number[] => Array.from({ length: Math.max(0, length) }, (_, index) => index);
