// The same requests to Pinnace and to upstream's apiserver. Here the refusals' words must be the same too.
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Status } from '#api/types';
import { until } from '../../support/until.ts';
import { compare } from '../differential/compare.ts';
import { type Pair, type Send, startPair } from '../differential/pair.ts';
import { rule } from './objects.ts';

type Step = (send: Send) => ReturnType<Send>;

const RBAC = 'rbac.authorization.k8s.io';
const ADMISSION = '/apis/admissionregistration.k8s.io/v1';
const FLOW = '/apis/flowcontrol.apiserver.k8s.io/v1';

let pair: Pair;

beforeAll(async () => void (pair = await startPair()));
afterAll(() => pair.stop());

const core = (namespace: string, resource: string) => `/api/v1/namespaces/${namespace}/${resource}`;
const as = (user?: string, group?: string): Record<string, string> => ({
  'user-agent': 'test',
  ...(user && { 'impersonate-user': user }),
  ...(group && { 'impersonate-group': group }),
});
const ask =
  (method: string, path: string, headers = as()): Step =>
  (send) =>
    send(method, path, undefined, headers);
const post =
  (path: string, name: string | undefined, rest: object = {}, headers = as()): Step =>
  (send) =>
    send('POST', path, { metadata: { name }, ...rest }, headers);
const dryPod = (namespace: string, spec: object = {}, container: object = {}, headers = as()): Step =>
  post(
    `${core(namespace, 'pods')}?dryRun=All`,
    'a',
    { spec: { containers: [{ name: 'main', image: 'app:1', ...container }], ...spec } },
    headers,
  );
const namespace = (name: string, labels?: object): Step[] => [
  post('/api/v1/namespaces', name, { metadata: { name, labels } }),
  post(core(name, 'serviceaccounts'), 'default'),
];
const canI = (verb: string, resource: string): Step =>
  post('/apis/authorization.k8s.io/v1/subjectaccessreviews', undefined, {
    spec: { user: 'jane', resourceAttributes: { namespace: 'rbac', verb, resource } },
  });
const everyWrite = [{ operations: ['CREATE'], apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'] }];
const inPolicy = { namespaceSelector: { matchLabels: { policy: 'yes' } } };
const kubelet = as('system:node:one', 'system:nodes');

/** `stored` is done once and compared. `asked` changes nothing, and is repeated until upstream's caches have caught up. */
const stories: Record<string, { stored: Step[]; asked: Step[] }> = {
  RBAC: {
    stored: [
      ...namespace('rbac'),
      post(`/apis/${RBAC}/v1/namespaces/rbac/roles`, 'reader', {
        rules: [rule('get', 'pods pods/log'), rule('create', 'roles', RBAC)],
      }),
      post(`/apis/${RBAC}/v1/namespaces/rbac/rolebindings`, 'reader', {
        roleRef: { kind: 'Role', name: 'reader' },
        subjects: [{ kind: 'User', name: 'jane' }],
      }),
    ],
    asked: [
      ...['pods/a', 'pods/a/log', 'pods/a/status', 'pods', 'secrets/a'].map((path) =>
        ask('GET', core('rbac', path), as('jane')),
      ),
      ...['/api/v1/nodes', '/metrics', '/apis/apps/v1/deployments'].map((path) => ask('GET', path, as('jane'))),
      ask('GET', '/api', as('system:anonymous')),
      post(`/apis/${RBAC}/v1/namespaces/rbac/roles`, 'more', { rules: [rule('delete', 'pods')] }, as('jane')),
      canI('delete', 'pods'),
      post('/apis/authorization.k8s.io/v1/subjectaccessreviews', undefined, { spec: { user: 'jane' } }),
      post('/apis/authentication.k8s.io/v1/selfsubjectreviews', undefined, {}, as('system:serviceaccount:a:b')),
      post(core('rbac', 'serviceaccounts/default/token'), undefined, { spec: { expirationSeconds: 60 } }),
      post(core('rbac', 'serviceaccounts/none/token'), undefined),
    ],
  },
  'a kubelet': {
    stored: [...namespace('nodes'), post('/api/v1/nodes', 'one', {}, kubelet)],
    asked: [post('/api/v1/nodes', 'two', {}, kubelet), ask('GET', core('nodes', 'secrets/a'), kubelet)],
  },
  'a plain pod': {
    stored: [...namespace('pods'), post('/apis/scheduling.k8s.io/v1/priorityclasses', 'high', { value: 9 })],
    asked: [
      ...[
        {},
        { priorityClassName: 'high' },
        { priorityClassName: 'none' },
        { serviceAccountName: 'none' },
        { runtimeClassName: 'none' },
        { tolerations: [{ operator: 'Exists' }] },
      ].map((spec) => dryPod('pods', spec)),
      dryPod('nowhere'),
      ask('DELETE', '/api/v1/namespaces/kube-system'),
    ],
  },
  'a LimitRange': {
    stored: [
      ...namespace('limits'),
      post(core('limits', 'limitranges'), 'range', {
        spec: {
          limits: [
            {
              type: 'Container',
              min: { cpu: '100m' },
              max: { cpu: '1' },
              default: { memory: '1Gi' },
              maxLimitRequestRatio: { cpu: '2' },
            },
          ],
        },
      }),
    ],
    asked: [
      { limits: { cpu: '1' } },
      { limits: { cpu: '2' } },
      { limits: { cpu: '50m' } },
      { requests: { cpu: '300m' } },
    ].map((resources) => dryPod('limits', {}, { resources })),
  },
  'a quota': {
    stored: [
      ...namespace('quota'),
      post(core('quota', 'resourcequotas'), 'quota', { spec: { hard: { cpu: '1', 'count/secrets': '0' } } }),
      (send) =>
        send(
          'PATCH',
          core('quota', 'resourcequotas/quota/status'),
          { status: { hard: { cpu: '1', 'count/secrets': '0' }, used: { cpu: '500m', 'count/secrets': '0' } } },
          { ...as(), 'content-type': 'application/merge-patch+json' },
        ),
    ],
    asked: [
      dryPod('quota'),
      ...['500m', '501m'].map((cpu) => dryPod('quota', {}, { resources: { requests: { cpu } } })),
      post(`${core('quota', 'secrets')}?dryRun=All`, 'a'),
    ],
  },
  PodSecurity: {
    stored: namespace('restricted', { 'pod-security.kubernetes.io/enforce': 'restricted' }),
    asked: [
      dryPod('restricted'),
      dryPod(
        'restricted',
        { hostPID: true, securityContext: { runAsUser: 0 } },
        { securityContext: { privileged: true } },
      ),
    ],
  },
  'a policy and a webhook': {
    stored: [
      ...namespace('policy', { policy: 'yes' }),
      post(`${ADMISSION}/validatingadmissionpolicies`, 'named', {
        spec: {
          matchConstraints: { resourceRules: everyWrite },
          validations: [{ expression: 'object.metadata.name != "bad"' }],
        },
      }),
      post(`${ADMISSION}/validatingadmissionpolicybindings`, 'named', {
        spec: { policyName: 'named', validationActions: ['Deny'], matchResources: inPolicy },
      }),
      ...['mutating', 'validating'].flatMap((type) =>
        [
          {
            name: 'a.example.com',
            rules: everyWrite,
            failurePolicy: 'Ignore',
            ...inPolicy,
            clientConfig: { service: { namespace: 'a', name: 'b' } },
            sideEffects: 'None',
            admissionReviewVersions: ['v1'],
          },
          { name: 'short' },
        ].map((webhook) => post(`${ADMISSION}/${type}webhookconfigurations`, webhook.name, { webhooks: [webhook] })),
      ),
    ],
    asked: ['good', 'bad'].map((name) => post(`${core('policy', 'configmaps')}?dryRun=All`, name)),
  },
  'flow control': {
    stored: [
      post(`${FLOW}/prioritylevelconfigurations`, 'slow', {
        spec: { type: 'Limited', limited: { limitResponse: { type: 'Queue', queuing: {} } } },
      }),
      post(`${FLOW}/prioritylevelconfigurations`, 'free', { spec: { type: 'Exempt' } }),
      post(`${FLOW}/flowschemas`, 'slow', { spec: { priorityLevelConfiguration: { name: 'slow' } } }),
      post(`${FLOW}/flowschemas`, 'first', {
        spec: { matchingPrecedence: 1, priorityLevelConfiguration: { name: 'slow' } },
      }),
    ],
    asked: [],
  },
};

async function differencesOver(step: Step): Promise<string[]> {
  const refusals = new Set<string | undefined>();
  const noting: Step = async (send) => {
    const reply = await step(send);
    if (reply.status === 403) refusals.add((reply.body as Status).message);
    return reply;
  };
  const differences = await compare(pair, [{ title: '', ask: noting }]);
  // Upstream gives even a review, which is never stored, a field manager.
  const telling = differences.filter((line) => !line.includes('.managedFields: ours undefined'));
  return refusals.size > 1 ? [...telling, [...refusals].join(' is not ')] : telling;
}

test.concurrent.each(Object.entries(stories))('%s is treated as upstream treats it', async (_, { stored, asked }) => {
  const differences: string[] = [];
  for (const step of stored) differences.push(...(await differencesOver(step)));
  expect(differences).toEqual([]);
  for (const step of asked) {
    await until('the answers to agree', async () => {
      expect(await differencesOver(step)).toEqual([]);
      return true;
    });
  }
});
