import { expect, test } from 'vitest';
import { normalize } from './normalize.ts';
import { schemaNamed } from './schema.ts';

const asJson = (type: string, value: unknown) => JSON.stringify(normalize(schemaNamed(type), value));

test('a zero is dropped where Go omits it, kept where it is a value, and added where Go always sends it', () => {
  const spec = {
    replicas: 0,
    paused: false,
    minReadySeconds: null,
    template: { spec: { containers: [{ args: [] }] } },
  };
  expect(normalize(schemaNamed('Deployment'), { spec })).toEqual({
    metadata: {},
    spec: {
      replicas: 0,
      template: { metadata: {}, spec: { containers: [{ name: '', resources: {} }] } },
      strategy: {},
    },
    status: {},
  });
});

test('the order of keys, and the spelling of times, quantities and bytes, leave no trace', () => {
  const metadata = { labels: { b: '', a: '' }, creationTimestamp: '2025-01-02T04:04:05.678+01:00' };
  expect(asJson('Secret', { data: { k: 'aG\r\nk=' }, metadata, apiVersion: 'v1', kind: 'Secret' })).toBe(
    '{"kind":"Secret","apiVersion":"v1","metadata":{"creationTimestamp":"2025-01-02T03:04:05Z","labels":{"a":"","b":""}},"data":{"k":"aGk="}}',
  );
  expect(asJson('ResourceRequirements', { limits: { cpu: 0.5, memory: '1024Mi' } })).toBe(
    '{"limits":{"cpu":"500m","memory":"1Gi"}}',
  );
});

test('unknown fields are pruned and reported by their paths', () => {
  const unknown: string[] = [];
  const pod = normalize(schemaNamed('Pod'), { Spec: {}, spec: { containers: [{ name: 'a', imag: 'x' }] } }, unknown);
  expect(JSON.stringify(pod)).not.toMatch(/imag|Spec/);
  expect(unknown).toEqual(['spec.containers[0].imag', 'Spec']);
});

test("a map's key may be __proto__", () => {
  expect(asJson('ConfigMap', JSON.parse('{"data":{"__proto__":"x"}}'))).toBe(
    '{"metadata":{},"data":{"__proto__":"x"}}',
  );
});

test.each([
  ['Pod', { spec: { containers: {} } }, 'spec.containers: expected a list'],
  ['Pod', { metadata: { labels: { a: 1 } } }, 'metadata.labels.a: expected a string'],
  ['Pod', { spec: { priority: 2 ** 31 } }, 'spec.priority: expected an integer of 32 bits'],
  ['Pod', { spec: { overhead: { cpu: 'lots' } } }, 'spec.overhead.cpu: expected a quantity'],
  ['Pod', { status: { startTime: '2025-02-30T00:00:00Z' } }, 'status.startTime: expected a time'],
  ['Lease', { spec: { renewTime: '2025-01-02T03:04:05Z' } }, 'spec.renewTime: expected a time'],
  ['Secret', { data: { k: 'not base64' } }, 'data.k: expected base64'],
  ['Pod', [], 'the body: expected an object'],
])('a %s of %j is a 400 that names the place', (type, value, message) => {
  expect(() => asJson(type, value)).toThrow(
    expect.objectContaining({ code: 400, message: expect.stringContaining(message) }),
  );
});
