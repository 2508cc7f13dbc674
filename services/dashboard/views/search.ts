import type { Some } from '../view.ts';

/** Whether any of a thing's texts is what the user is looking for. */
export type Search = (...texts: (string | undefined)[]) => boolean;

export function searchFor(typed: string): Search {
  const wanted = typed.trim().toLowerCase();
  return (...texts) => wanted === '' || texts.some((text) => text?.toLowerCase().includes(wanted));
}

export const firstOf = <T>(items: readonly T[], limit: number): Some<T> => ({
  items: items.slice(0, limit),
  total: items.length,
});

export const compareText = (one: string = '', other: string = ''): number => Number(one > other) - Number(one < other);
