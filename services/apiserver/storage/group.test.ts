import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formGroup, MAX_GROUP_BYTES, MAX_OPERATIONS } from './group.ts';

const [SMALL, LARGE] = [Buffer.alloc(10), Buffer.alloc(MAX_GROUP_BYTES + 1)];

function write(edited: string[], alsoRead: string[] = [], json = SMALL) {
  const reads = new Map([...edited, ...alsoRead].map((key) => [key, {}]));
  return { transaction: { reads, edits: new Map(edited.map((key) => [key, { json }])) } };
}

const keys = fc.uniqueArray(fc.nat(3000).map(String), { minLength: 1, maxLength: 6 });
const writes = fc.array(
  fc.tuple(keys, keys).map(([edited, read]) => write(edited, read)),
  { minLength: 1, maxLength: 300, size: 'max' },
);

test('a group is within the limits, and no member touches a key that another edits', () => {
  fc.assert(
    fc.property(writes, (waiting) => {
      const { group, rest } = formGroup(waiting);
      const members = group.map(({ transaction }) => transaction);
      expect(group[0]).toBe(waiting[0]);
      expect(group.length + rest.length).toBe(waiting.length);
      expect(members.length + Math.max(...members.map(({ reads }) => reads.size))).toBeLessThanOrEqual(MAX_OPERATIONS);
      const edited = members.flatMap(({ edits }) => [...edits.keys()]);
      expect(edited.length).toBeLessThanOrEqual(255);
      expect(edited.filter((key) => members.filter(({ reads }) => reads.has(key)).length !== 1)).toEqual([]);
    }),
  );
});

test("many writes may compare the same key, as a leader's do with its term", () => {
  expect(formGroup([write(['a'], ['term']), write(['b'], ['term'])]).rest).toEqual([]);
});

test('a large write commits alone', () => {
  const [small, large] = [write(['a']), write(['b'], [], LARGE)];
  expect(formGroup([small, large]).group).toEqual([small]);
  expect(formGroup([large, small]).group).toEqual([large]);
});
