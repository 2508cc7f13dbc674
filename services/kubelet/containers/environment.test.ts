import { expect, test } from 'vitest';
import type { Container, Service } from '#api/types';
import { podWith } from '../pods/test-views.ts';
import { environmentOf, expand } from './environment.ts';

test.each([
  ['$(A)-$(A)', 'one-one'],
  ['$(MISSING)', '$(MISSING)'],
  ['$$(A)', '$(A)'],
  ['$$$(A)', '$one'],
  ['$(A', '$(A'],
  ['$A costs 5$', '$A costs 5$'],
  ['$(B)', '$(A)'],
  ['$(constructor)', '$(constructor)'],
])('%s expands to %s', (text, expanded) => {
  expect(expand(text, new Map(Object.entries({ A: 'one', B: '$(A)' })))).toBe(expanded);
});

const service = (namespace: string, name: string, clusterIP: string) =>
  ({ metadata: { namespace, name }, spec: { clusterIP, ports: [{ name: 'web-ui', port: 80 }] } }) as Service;

async function variablesOf(settings: Partial<Container>, enableServiceLinks = true) {
  const container = { name: 'app', ...settings };
  const environment = await environmentOf(podWith({ containers: [container], enableServiceLinks }), container, {
    objects: { entries: async () => new Map([['KEY', Buffer.from('stored')]]) },
    services: [
      service('default', 'kubernetes', '10.96.0.1'),
      service('shop', 'my-db', '10.96.0.2'),
      service('other', 'far', '10.96.0.3'),
    ],
    addresses: { podIP: '10.0.0.2', hostIP: '192.0.2.1' },
    allocatable: { memory: '4Gi' },
  });
  return Object.fromEntries(environment);
}

test("a container is told of its namespace's Services and always of the apiserver", async () => {
  const variables = await variablesOf({});
  expect(variables).toMatchObject({ MY_DB_SERVICE_PORT_WEB_UI: '80', MY_DB_PORT_80_TCP: 'tcp://10.96.0.2:80' });
  expect(variables).not.toHaveProperty('FAR_SERVICE_HOST');
  expect(Object.keys(await variablesOf({}, false)).every((name) => name.startsWith('KUBERNETES_'))).toBe(true);
});

test('env wins over envFrom, and sees only what came before it', async () => {
  const env = [
    { name: 'EARLY', value: '$(KEY) $(LATE)' },
    { name: 'KEY', value: 'own' },
    { name: 'LATE', valueFrom: { resourceFieldRef: { resource: 'limits.memory', divisor: '1Mi' } } },
  ];
  const variables = await variablesOf({ envFrom: [{ configMapRef: { name: 'settings' } }], env });
  expect(variables).toMatchObject({ EARLY: 'stored $(LATE)', KEY: 'own', LATE: '4096' });
});

test('a missing key is an error unless it is optional', async () => {
  const from = (optional: boolean) => ({
    env: [{ name: 'X', valueFrom: { secretKeyRef: { name: 's', key: 'no', optional } } }],
  });
  await expect(variablesOf(from(false))).rejects.toThrow("couldn't find key no in Secret shop/s");
  expect(await variablesOf(from(true))).not.toHaveProperty('X');
});
