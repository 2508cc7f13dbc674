import { createHash } from 'node:crypto';

/** Without vowels and look-alikes, a hash spells no word. */
const ALPHABET = 'bcdfghjklmnpqrstvwxz2456789';
const HASH_LENGTH = 10;

const withSortedKeys = (_: string, value: unknown): unknown => {
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1)));
};

/** A short name for a JSON value, such as a pod template. `collisions` gives another when that name is taken. */
export function hashOf(value: unknown, collisions: number = 0): string {
  const digest = createHash('sha256')
    .update(JSON.stringify([value, collisions], withSortedKeys))
    .digest();
  return Array.from(digest.subarray(0, HASH_LENGTH), (byte) => ALPHABET[byte % ALPHABET.length]).join('');
}

const MAX_NAME_LENGTH = 253;

export const nameWithHash = (name: string, hash: string): string =>
  `${name.slice(0, MAX_NAME_LENGTH - HASH_LENGTH - 1)}-${hash}`;
