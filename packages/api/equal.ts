/** Deep equality of JSON values. Key order does not count, and a key set to `undefined` is absent, as on the wire. */
export function sameJson(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (typeof left !== 'object' || typeof right !== 'object' || left === null || right === null) return false;
  if (Array.isArray(left) || Array.isArray(right)) {
    if (!Array.isArray(left) || !Array.isArray(right)) return false;
    if (left.length !== right.length) return false;
    // A callback would cost every call of this function an allocation, also those that never get here.
    for (let index = 0; index < left.length; index++) if (!sameJson(left[index], right[index])) return false;
    return true;
  }
  const one = left as Record<string, unknown>;
  const other = right as Record<string, unknown>;
  let unmatched = 0;
  for (const key in one) {
    if (one[key] === undefined) continue;
    if (!Object.hasOwn(other, key) || !sameJson(one[key], other[key])) return false;
    unmatched--;
  }
  for (const key in other) if (other[key] !== undefined) unmatched++;
  return unmatched === 0;
}
