import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { systemClock } from '#process/clock';
import { Entry, storedJsonOf } from './entry.ts';
import { Replica } from './replica.ts';
import { Values } from './values.ts';
import { baseAfterRestore, Versions } from './versions.ts';

const values = new Values(randomBytes(32));

/** One revision: a group whose members put, delete, or fail their compare and leave a gap in the positions. */
const group = fc.uniqueArray(fc.tuple(fc.constantFrom('a', 'b', 'c', 'd'), fc.constantFrom('Put', 'Delete', 'lost')), {
  selector: ([key]) => key,
});

function eventsOf(members, revision): any[] {
  return members.flatMap(([key, type], position) => {
    const json = Buffer.from(JSON.stringify({ metadata: { name: key } }));
    const value = values.encode({ collection: 'secrets', key }, position, json);
    const kv = { key: Buffer.from(`/registry/secrets/${key}`), value, mod_revision: String(revision) };
    return type === 'lost' ? [] : [{ type, kv }];
  });
}

test('versions only grow, and the history shows the collection as it was at each', () => {
  fc.assert(
    fc.property(fc.array(group), (groups) => {
      const replica = new Replica(new Versions(0), values, systemClock);
      const collection = replica.collection('secrets');
      const contents = (version?: number) => {
        const entries: Entry[] = [];
        collection.scan({ version }, (entry) => entries.push(entry) > 0);
        return entries;
      };
      const seen: [number, Entry[]][] = [];
      collection.subscribe({ onChange: ({ version }) => seen.push([version, contents()]), onReset() {} });
      for (const [index, members] of groups.entries()) {
        // Twice, as after a reconnect.
        replica.apply(eventsOf(members, index + 1));
        replica.apply(eventsOf(members, index + 1));
      }
      for (const [index, [version, entries]] of seen.entries()) {
        expect(version).toBeGreaterThan(seen[index - 1]?.[0] ?? 0);
        expect(contents(version)).toEqual(entries);
      }
    }),
  );
});

test("the version is spliced into the metadata, whatever the user's keys are", () => {
  fc.assert(
    fc.property(
      fc.dictionary(fc.constantFrom('0', 'spec', '__proto__'), fc.constant({ metadata: { a: 1 } })),
      (rest) => {
        const object: any = { ...rest, kind: 'A', apiVersion: 'v1', metadata: { name: 'x', resourceVersion: '1' } };
        const entry = Entry.fromStored('x', 512, storedJsonOf(object));
        expect(entry.parse()).toEqual({ ...object, metadata: { name: 'x', resourceVersion: '512' } });
        expect(entry.at(70_000).parse().metadata).toEqual({ name: 'x', resourceVersion: '70000' });
      },
    ),
  );
});

test('a Secret is unreadable in etcd, and opens only under its own key', () => {
  const location = { collection: 'secrets', key: 'mine/x' };
  const value = values.encode(location, 3, Buffer.from('hunter2'));
  expect(value.includes('hunter2')).toBe(false);
  expect(values.decode(location, value)).toEqual({ position: 3, json: Buffer.from('hunter2') });
  expect(() => values.decode({ ...location, key: 'yours/x' }, value)).toThrow('cannot decrypt');
  expect(() => new Values(randomBytes(32)).decode(location, value)).toThrow('--encryption-key-file');
});

test('after a restore, versions are above those of the day before and still exact', () => {
  const [first, second] = [Date.UTC(2090, 0, 1) / 1000, Date.UTC(2090, 0, 2) / 1000];
  const restored = new Versions(baseAfterRestore(second)).at(1, 0);
  expect(restored).toBeGreaterThan(new Versions(baseAfterRestore(first)).at(1e9, 255));
  expect(restored).toBeLessThan(Number.MAX_SAFE_INTEGER);
});
