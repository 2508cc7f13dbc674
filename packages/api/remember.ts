/** Returns what was derived from `key` before, or derives it now. */
export function remember<K extends object, V>(cache: WeakMap<K, V>, key: K, derive: (key: K) => V): V {
  let value = cache.get(key);
  if (value === undefined) {
    value = derive(key);
    cache.set(key, value);
  }
  return value;
}
