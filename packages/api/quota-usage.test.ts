import { expect, test } from 'vitest';
import { Deployment, PersistentVolumeClaim, Pod, Service } from '#api/kinds';
import type { ResourceQuota } from '#api/types';
import type { Kind, KubeObject } from './kind.ts';
import { quotaCountsKind, quotaUsage } from './quota-usage.ts';

const resources = { requests: { cpu: '100m', 'example.com/gpu': '1' }, limits: { memory: '1Gi' } };
const pod = (spec: object = {}, phase = 'Running') => ({
  spec: { containers: [{ resources }, { resources }], ...spec },
  status: { phase },
});
const gold = 'gold.storageclass.storage.k8s.io/requests.storage';

const quotaOn = (names: string[], spec: object = {}) =>
  ({ spec: { hard: Object.fromEntries(names.map((name) => [name, '9'])), ...spec } }) as ResourceQuota;

test.each<[Kind, object, Record<string, string>]>([
  [
    Pod,
    pod(),
    { pods: '1', cpu: '200m', 'requests.cpu': '200m', 'limits.memory': '2Gi', 'requests.example.com/gpu': '2' },
  ],
  [
    Service,
    { spec: { type: 'LoadBalancer', ports: [{}, {}] } },
    { 'services.loadbalancers': '1', 'services.nodeports': '2' },
  ],
  [
    PersistentVolumeClaim,
    { spec: { storageClassName: 'gold', resources: { requests: { storage: '1Gi' } } } },
    { 'requests.storage': '1Gi', [gold]: '1Gi' },
  ],
  [Deployment, {}, { 'count/deployments.apps': '1' }],
])('a %j is charged for what the quota names', (kind, object, usage) => {
  expect(
    Object.fromEntries(quotaUsage(quotaOn([...Object.keys(usage), 'secrets']), kind, object as KubeObject)),
  ).toEqual(usage);
  for (const name of Object.keys(usage)) expect(quotaCountsKind(quotaOn([name]), kind), name).toBe(true);
  expect(quotaCountsKind(quotaOn(['secrets']), kind)).toBe(false);
});

test('a finished pod counts only as an object', () => {
  expect([...quotaUsage(quotaOn(['pods', 'cpu', 'count/pods']), Pod, pod({}, 'Failed') as Pod).keys()]).toEqual([
    'count/pods',
  ]);
});

test.each<[object, object, object]>([
  [{ scopes: ['Terminating'] }, { activeDeadlineSeconds: 5 }, {}],
  [{ scopes: ['BestEffort'] }, { containers: [{}] }, {}],
  [
    { scopeSelector: { matchExpressions: [{ scopeName: 'PriorityClass', operator: 'In', values: ['high'] }] } },
    { priorityClassName: 'high' },
    { priorityClassName: 'low' },
  ],
])('under %j only the pods in scope count', (scope, inside, outside) => {
  expect([inside, outside].map((spec) => quotaUsage(quotaOn(['pods'], scope), Pod, pod(spec) as Pod).size)).toEqual([
    1, 0,
  ]);
});
