import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { sameJson } from '../equal.ts';
import { ApiError } from '../errors.ts';
import { schemaNamed } from '../schema/schema.ts';
import { applyJsonPatch } from './json-patch.ts';
import { applyMergePatch } from './merge-patch.ts';
import { applyStrategicPatch } from './strategic-patch.ts';

const strategic = (object: unknown, patch: unknown) => applyStrategicPatch(schemaNamed('PodSpec'), object, patch);
const named = (...names: string[]) => names.map((name) => ({ name }));
const withCode = (code: number) => expect.objectContaining({ code });

describe('a JSON patch', () => {
  const document = { list: [1, 2], 'a/b': { '~': 1 } };

  test.each([
    [{ op: 'add', path: '/list/-', value: 3 }, { list: [1, 2, 3] }],
    [{ op: 'add', path: '/list/0', value: 0 }, { list: [0, 1, 2] }],
    [{ op: 'remove', path: '/list/-1' }, { list: [1] }],
    [{ op: 'replace', path: '/a~1b/~0', value: 2 }, { 'a/b': { '~': 2 } }],
    [{ op: 'move', from: '/list/0', path: '/list/1' }, { list: [2, 1] }],
    [{ op: 'copy', from: '/list', path: '/other' }, { other: [1, 2] }],
    [{ op: 'test', path: '/missing', value: null }, {}],
  ])('%j', (operation, change) => expect(applyJsonPatch(document, [operation])).toEqual({ ...document, ...change }));

  test.each([
    { op: 'test', path: '/list', value: [2, 1] },
    { op: 'remove', path: '/constructor' },
    { op: 'add', path: '/__proto__/polluted', value: 1 },
    { op: 'add', path: '/list/3', value: 1 },
    { op: 'move', from: '/a~1b', path: '/a~1b/inside' },
    { op: 'explode', path: '' },
  ])('fails on %j', (operation) => expect(() => applyJsonPatch(document, [operation])).toThrow(withCode(422)));

  test('has limits on its length, its copies, its shifts and the depth that it builds', () => {
    const repeat = (count: number, operation: object) => Array.from({ length: count }, () => operation);
    expect(() => applyJsonPatch({}, repeat(10_001, { op: 'test', path: '/a' }))).toThrow(withCode(413));
    expect(() =>
      applyJsonPatch({ list: ['x'.repeat(1000)] }, repeat(40, { op: 'copy', from: '/list', path: '/list/-' })),
    ).toThrow('copies more than');
    expect(() => applyJsonPatch(Array(140_000).fill(0), repeat(1000, { op: 'add', path: '/0', value: 0 }))).toThrow(
      'shifts more than',
    );
    const wrap = [
      { op: 'add', path: '/b', value: {} },
      { op: 'move', from: '/a', path: '/b/a' },
      { op: 'move', from: '/b', path: '/a' },
    ];
    expect(() => applyJsonPatch({ a: 1 }, repeat(3000, wrap).flat())).toThrow('nested more than');
  });
});

describe('a strategic patch', () => {
  const spec = {
    containers: named('a', 'b', 'c'),
    tolerations: [{ key: 'x' }],
    volumes: [{ name: 'v', emptyDir: {} }],
  };

  test.each([
    [
      'merges items by their key',
      { containers: [{ name: 'b', image: 'i' }] },
      { containers: [{ name: 'a' }, { name: 'b', image: 'i' }, { name: 'c' }] },
    ],
    ['puts new items first', { containers: named('d') }, { containers: named('d', 'a', 'b', 'c') }],
    ['replaces a list that has no key', { tolerations: [{ key: 'y' }] }, { tolerations: [{ key: 'y' }] }],
    ['deletes an item', { containers: [{ name: 'a', $patch: 'delete' }] }, { containers: named('b', 'c') }],
    [
      'replaces a list when told to',
      { containers: [{ $patch: 'replace' }, { name: 'z' }] },
      { containers: named('z') },
    ],
    ['orders a list', { '$setElementOrder/containers': named('c', 'a') }, { containers: named('b', 'c', 'a') }],
    [
      'clears the keys that are not retained',
      { volumes: [{ name: 'v', secret: {}, $retainKeys: ['name', 'secret'] }] },
      { volumes: [{ name: 'v', secret: {} }] },
    ],
    ['deletes by null', { volumes: null }, { volumes: undefined }],
    [
      'leaves no directive in what is new',
      { initContainers: [{ name: 'x', $patch: 'delete' }] },
      { initContainers: [] },
    ],
  ])('%s', (_, patch, change) => expect(strategic(spec, patch)).toEqual({ ...spec, ...change }));

  test('adds to and deletes from a list of strings', () => {
    const patch = { finalizers: ['c'], '$deleteFromPrimitiveList/finalizers': ['a'] };
    expect(applyStrategicPatch(schemaNamed('ObjectMeta'), { finalizers: ['a', 'b'] }, patch)).toEqual({
      finalizers: ['c', 'b'],
    });
  });

  test('deletes from a list of strings that it has just brought', () => {
    const patch = { finalizers: ['a', 'b'], '$deleteFromPrimitiveList/finalizers': ['a'] };
    expect(applyStrategicPatch(schemaNamed('ObjectMeta'), {}, patch)).toEqual({ finalizers: ['b'] });
  });

  test('refuses an item without its key', () =>
    expect(() => strategic(spec, { containers: [{ image: 'i' }] })).toThrow(withCode(400)));

  test('changes nothing the second time, and keeps the items that it does not name in their order', () => {
    const containers = fc.uniqueArray(
      fc.record({ name: fc.constantFrom(...'abcdef'.split('')), image: fc.constantFrom('x', 'y') }),
      { selector: ({ name }) => name },
    );
    const property = fc.property(containers, containers, (before, patch) => {
      const once = strategic({ containers: before }, { containers: patch }) as { containers: typeof before };
      const others = (list: typeof before) => list.filter((item) => !patch.some(({ name }) => name === item.name));
      expect(strategic(once, { containers: patch })).toEqual(once);
      expect(others(once.containers)).toEqual(others(before));
      expect(once.containers).toEqual(expect.arrayContaining(patch));
    });
    fc.assert(property);
  });
});

describe('whatever it is given', () => {
  const key = fc.constantFrom(
    'containers',
    'name',
    'env',
    '__proto__',
    'constructor',
    '$patch',
    '$retainKeys',
    '$setElementOrder/containers',
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(null, 1, 'a', 'delete', 'replace'),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(key, tie('value'), { maxKeys: 3 }),
    ),
  }));
  const object = fc.dictionary(key, value);
  const path = fc
    .array(fc.oneof(key, fc.constantFrom('0', '-')), { maxLength: 3 })
    .map((steps) => ['', ...steps].join('/'));
  const operations = fc.array(
    fc.record({ op: fc.constantFrom('add', 'remove', 'replace', 'move', 'copy', 'test'), path, from: path, value }),
    { maxLength: 3 },
  );

  test.each([
    ['a JSON patch', applyJsonPatch, operations],
    ['a merge patch', applyMergePatch, object],
    ['a strategic patch', strategic, object],
  ])(
    '%s leaves its inputs and the prototypes alone, and fails only with a 4xx',
    (_, apply, patches: fc.Arbitrary<unknown>) => {
      const property = fc.property(object, patches, (target, patch) => {
        const inputs = JSON.stringify([target, patch]);
        try {
          apply(target, patch);
        } catch (error) {
          if (!(error instanceof ApiError) || error.code >= 500) throw error;
        }
        return JSON.stringify([target, patch]) === inputs && Object.keys(Object.prototype).length === 0;
      });
      fc.assert(property, { numRuns: 1000 });
    },
  );

  test('a merge patch changes nothing the second time', () => {
    fc.assert(
      fc.property(object, object, (target, patch) =>
        sameJson(applyMergePatch(applyMergePatch(target, patch), patch), applyMergePatch(target, patch)),
      ),
    );
  });
});
