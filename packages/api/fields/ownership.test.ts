import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Pod } from '#api/types';
import { hasReason } from '../errors.ts';
import { applyMergePatch } from '../patch/merge-patch.ts';
import { normalize } from '../schema/normalize.ts';
import { schemaNamed } from '../schema/schema.ts';
import { applyConfiguration } from './apply.ts';
import { describePaths } from './field-set.ts';
import { fieldsOf } from './managers.ts';
import { trackUpdate } from './update.ts';

const schema = schemaNamed('Pod');
const [EARLIER, LATER] = ['2025-01-01T00:00:00Z', '2025-01-01T00:00:02Z'];
const writer = (manager: string, now = EARLIER) => ({
  schema,
  manager,
  apiVersion: 'v1',
  now,
  owns: (field: string) => field !== 'status',
});

function apply(live: Pod | undefined, manager: string, configuration: object, { force = false, now = EARLIER } = {}) {
  return normalize(schema, applyConfiguration({ ...writer(manager, now), live, configuration, force })) as Pod;
}

function update(before: Pod | undefined, manager: string, patch: object) {
  const after = normalize(schema, applyMergePatch(before, patch)) as Pod;
  after.metadata.managedFields = trackUpdate({ ...writer(manager), before, after });
  return after;
}

const labels = (values: object) => ({ metadata: { name: 'web', labels: values } });
const owned = ({ metadata }: Pod) =>
  Object.fromEntries((metadata.managedFields ?? []).map((entry) => [entry.manager, describePaths(fieldsOf(entry))]));

describe('an update', () => {
  test('owns what it creates, but not the name or what its endpoint resets', () => {
    const pod = update(undefined, 'one', {
      ...labels({ a: '1' }),
      spec: { hostname: 'h' },
      status: { phase: 'Running' },
    });
    expect(owned(pod)).toEqual({ one: ['.metadata.labels', '.metadata.labels.a', '.spec.hostname'] });
  });

  test('takes over what it changes, and what it removes is nobody’s', () => {
    const pod = update(
      apply(undefined, 'one', labels({ a: '1', b: '1', c: '1' })),
      'two',
      labels({ a: '2', b: null, c: '1' }),
    );
    expect(owned(pod)).toEqual({ one: ['.metadata.labels.c'], two: ['.metadata.labels.a'] });
  });

  test('stops the tracking with one empty entry, until an apply finds everything owned', () => {
    const cleared = update(update(undefined, 'one', labels({ a: '1' })), 'one', { metadata: { managedFields: [{}] } });
    expect(owned(update(cleared, 'two', labels({ b: '1' })))).toEqual({});
    expect(() => apply(normalize(schema, cleared) as Pod, 'three', labels({ a: '2' }))).toThrow('"before-first-apply"');
  });

  test('folds the oldest entries into one when there are more than ten', () => {
    const pod = 'bcdefghijklm'
      .split('')
      .reduce(
        (before, name) => update(before, name, labels({ [name]: '1' })),
        update(undefined, 'a', labels({ a: '1' })),
      );
    expect(pod.metadata.managedFields).toHaveLength(10);
    expect(owned(pod)['ancient-changes']).toContain('.metadata.labels.d');
  });
});

describe('an apply', () => {
  const port = (protocol?: string, name?: string) => ({
    spec: { containers: [{ name: 'dns', ports: [{ containerPort: 53, protocol, name }] }] },
  });

  test('conflicts on the value of another manager, unless it is forced', () => {
    const live = apply(undefined, 'one', port('TCP', 'a'));
    const field = '.spec.containers[name="dns"].ports[containerPort=53,protocol="TCP"].name';
    expect(() => apply(live, 'two', port(undefined, 'b'))).toThrow(
      `Apply failed with 1 conflict: conflict with "one": ${field}`,
    );
    expect(owned(apply(live, 'two', port(undefined, 'b'), { force: true }))['one']).not.toContain(field);
  });

  test('tells ports apart by their protocol', () => {
    expect(apply(apply(undefined, 'one', port('TCP')), 'two', port('UDP')).spec.containers[0]?.ports).toHaveLength(2);
  });

  test('as kubectl takes over what client-side apply had set', () => {
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(labels({ a: '1' })) };
    const live = update(undefined, 'kubectl-client-side-apply', { metadata: { labels: { a: '1' }, annotations } });
    expect(() => apply(live, 'other', labels({ a: '2' }))).toThrow('conflict');
    expect(Object.values(apply(live, 'kubectl', labels({ a: '2' })).metadata.annotations ?? {})).toEqual([
      expect.stringContaining('"a":"2"'),
    ]);
  });

  test.each([
    [{ spec: { hostnam: 'x' } }, '.spec.hostnam: field not declared in schema'],
    [{ spec: { containers: [{ name: 'a' }, { name: 'a' }] } }, 'duplicate entries for key [name="a"]'],
    [{ metadata: { managedFields: [] } }, 'must be nil'],
  ])('refuses %j', (configuration, message) => expect(() => apply(undefined, 'one', configuration)).toThrow(message));

  const values = fc.dictionary(fc.constantFrom('a', 'b', 'c', '__proto__'), fc.constantFrom('1', '2'), { minKeys: 1 });
  const steps = fc.array(fc.record({ manager: fc.constantFrom('one', 'two', 'three'), values, force: fc.boolean() }), {
    maxLength: 12,
  });

  test('leaves exactly what some manager still wants, and changes nothing when it is repeated', () => {
    const property = fc.property(steps, (sequence) => {
      let live: Pod | undefined;
      const wanted = new Map<string, Map<string, string>>();
      for (const { manager, values, force } of sequence) {
        const entries = Object.entries(values);
        const configuration = {
          spec: { containers: [{ name: 'c', env: entries.map(([name, value]) => ({ name, value })) }] },
          ...labels(values),
        };
        const rivals = [...wanted].filter(([other]) => other !== manager).map(([, theirs]) => theirs);
        const clashes = entries.filter(([name, value]) =>
          rivals.some((theirs) => (theirs.get(name) ?? value) !== value),
        );
        try {
          live = apply(live, manager, configuration, { force });
        } catch (error) {
          expect([hasReason(error, 'Conflict'), clashes.length > 0, force]).toEqual([true, true, false]);
          continue;
        }
        expect(force || clashes.length === 0).toBe(true);
        for (const [name] of clashes) for (const theirs of rivals) theirs.delete(name);
        wanted.set(manager, new Map(entries));
        expect(new Map(Object.entries(live.metadata.labels ?? {}))).toEqual(
          new Map([...wanted.values()].flatMap((each) => [...each])),
        );
        expect(JSON.stringify(apply(live, manager, configuration, { now: LATER }))).toBe(JSON.stringify(live));
      }
    });
    fc.assert(property);
  });
});
