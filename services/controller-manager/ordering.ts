import type { KubeObject } from '#api/kind';

type Rank = number | bigint | string | boolean;

/** A sorted copy. Lower ranks come first, false before true, and each rank breaks the ties of those before it. */
export function sortBy<T>(items: readonly T[], ranksOf: (item: T) => readonly Rank[]): T[] {
  const ranked = items.map((item) => ({ item, ranks: ranksOf(item) }));
  ranked.sort((one, other) => {
    for (const [at, rank] of one.ranks.entries()) {
      const rival = other.ranks[at] ?? rank;
      if (rank !== rival) return rank < rival ? -1 : 1;
    }
    return 0;
  });
  return ranked.map(({ item }) => item);
}

export const oldestFirst = <T extends KubeObject>(objects: readonly T[]): T[] =>
  sortBy(objects, ({ metadata }) => [metadata.creationTimestamp, metadata.name]);

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
