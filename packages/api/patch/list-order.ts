import { badRequest } from '../errors.ts';
import { isObject } from '../json-value.ts';

/** How a strategic patch tells a list's items apart: by one field, or else by their whole value. */
export function identityBy(patchKey: string | undefined): (item: unknown) => unknown {
  if (patchKey === undefined) return (item) => item;
  return (item) => {
    const identity = isObject(item) ? item[patchKey] : undefined;
    if (identity === undefined) throw badRequest(`an item of a list does not contain declared merge key: ${patchKey}`);
    return identity;
  };
}

/**
 * Puts the items that the patch names in the patch's order. Each of the others keeps its place before the named items
 * that it came before in the original. New items have no such place, so they go first.
 */
export function orderMergedList(
  merged: unknown[],
  order: unknown[],
  original: unknown[],
  patchKey: string | undefined,
): unknown[] {
  const identify = identityBy(patchKey);
  const positionsIn = (list: unknown[]): ((item: unknown) => number) => {
    const positions = new Map(list.map((item, index) => [identify(item), index] as const).reverse());
    return (item) => positions.get(identify(item)) ?? -1;
  };
  const inOrder = positionsIn(order);
  const inOriginal = positionsIn(original);
  const named = merged.filter((item) => inOrder(item) >= 0).sort((a, b) => inOrder(a) - inOrder(b));
  const others = merged.filter((item) => inOrder(item) < 0).sort((a, b) => inOriginal(a) - inOriginal(b));

  const result: unknown[] = [];
  let next = 0;
  for (const item of named) {
    while (next < others.length && inOriginal(others[next]) < inOriginal(item)) result.push(others[next++]);
    result.push(item);
  }
  return result.concat(others.slice(next));
}
