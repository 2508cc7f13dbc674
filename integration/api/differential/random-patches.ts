import fc from 'fast-check';
import { PATCH_TYPES, step, type Step } from './step.ts';

const name = fc.constantFrom('a', 'b', 'c');
const word = fc.constantFrom('one', 'two');

/** Up to three items with different keys, in any order. */
const keyed = <T>(item: fc.Arbitrary<T>, key: keyof T): fc.Arbitrary<T[]> =>
  fc.uniqueArray(item, { selector: (each) => each[key], minLength: 1, maxLength: 3 });

const some = <T extends object>(fields: { [K in keyof T]: fc.Arbitrary<T[K]> }): fc.Arbitrary<Partial<T>> =>
  fc.record(fields, { requiredKeys: [], noNullPrototype: true });

const container = fc.record(
  {
    name,
    image: word,
    args: fc.array(word, { minLength: 1, maxLength: 2 }),
    env: keyed(fc.record({ name, value: word }), 'name'),
    ports: keyed(fc.record({ containerPort: fc.constantFrom(80, 81) }), 'containerPort'),
  },
  { requiredKeys: ['name', 'image'] },
);

const labels = { app: 'patched' };

/** It has a list of each kind: merged by key, merged as a set, and replaced whole. */
const deployment = fc
  .tuple(
    some({
      labels: fc.dictionary(name, word, { minKeys: 1 }),
      finalizers: fc.uniqueArray(
        name.map((each) => `example.com/${each}`),
        { minLength: 1 },
      ),
    }),
    some({ replicas: fc.nat(2), minReadySeconds: fc.nat(1) }),
    some({
      tolerations: keyed(fc.record({ key: name }), 'key'),
      nodeSelector: fc.dictionary(name, word, { minKeys: 1 }),
    }),
    keyed(container, 'name'),
  )
  .map(([metadata, spec, podSpec, containers]) => ({
    metadata,
    spec: {
      ...spec,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { ...podSpec, containers } },
    },
  }));

const removal = fc.constantFrom<[keyof typeof PATCH_TYPES, object]>(
  ['json', [{ op: 'remove', path: '/spec/template/spec/containers/0' }]],
  ['json', [{ op: 'move', from: '/metadata/labels/a', path: '/metadata/labels/b' }]],
  ['merge', { metadata: { labels: { a: null } }, spec: { replicas: null } }],
  ['strategic', { spec: { template: { spec: { containers: [{ name: 'b', $patch: 'delete' }] } } } }],
  ['strategic', { metadata: { '$deleteFromPrimitiveList/finalizers': ['example.com/a'] } }],
  ['strategic', { spec: { strategy: { $retainKeys: ['type'], type: 'Recreate' } } }],
);

/** Several managers patch and apply one Deployment, which the first of them creates. */
export function randomPatches(objectName: string): fc.Arbitrary<Step[]> {
  const path = `/apis/apps/v1/namespaces/default/deployments/${objectName}`;
  const apply = fc.tuple(deployment, name, fc.boolean()).map(([{ metadata, spec }, manager, force]) => {
    const body = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { ...metadata, name: objectName }, spec };
    return step('PATCH', `${path}?fieldManager=${manager}&force=${force}`, body, PATCH_TYPES.apply);
  });
  const change = fc.tuple(fc.constantFrom('merge', 'strategic'), deployment);
  const patch = fc
    .tuple(fc.oneof(change, removal), name)
    .map(([[type, body], manager]) => step('PATCH', `${path}?fieldManager=${manager}`, body, PATCH_TYPES[type]));
  return fc
    .tuple(apply, fc.array(fc.oneof(apply, patch), { minLength: 10, maxLength: 10 }))
    .map(([first, rest]) => [first, ...rest]);
}
