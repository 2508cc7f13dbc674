// The default admission plugins, on three apiservers. No controller runs, so a test sets a quota's usage itself.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import * as kinds from '#api/kinds';
import { ConfigMap, Namespace, Pod, ResourceQuota } from '#api/kinds';
import type { MutatingWebhook, ValidatingAdmissionPolicySpec } from '#api/types';
import type { Client, Transport } from '#client/client';
import { connect } from '#client/connect';
import { systemClock } from '#process/clock';
import { Callers, DOORS, outcome } from '../../support/callers.ts';
import { type Cluster, startCluster } from '../../support/cluster.ts';
import { type JsonServer, startJsonServer } from '../../support/json-server.ts';
import { grant, makeNamespace, pod, rule } from './objects.ts';

let cluster: Cluster;
let callers: Callers;
let admin: Client;
let server: JsonServer;
/** One for each apiserver. */
let members: Client[];

beforeAll(async () => {
  cluster = await startCluster({
    args: ['--control-planes=3', '--without=scheduler,controller-manager,kube-proxy,nats'],
  });
  callers = new Callers(cluster);
  admin = cluster.client;
  server = await startJsonServer();
  const { kubeconfig } = cluster;
  members = (await cluster.status()).apiservers.map((address) =>
    connect({ kubeconfig, apiservers: [address] }, systemClock),
  );
});

afterAll(async () => {
  for (const each of [server, callers, ...members]) each.close();
  await cluster.destroy();
});

/** Waits for a write, and then until every apiserver has seen it: a consistent read brings one up to date. */
async function everywhere<T>(write: Promise<T>): Promise<T> {
  const result = await write;
  await Promise.all(members.map((member) => member.get(Namespace, { name: 'default' })));
  return result;
}

async function setQuota(namespace: string, hard: Record<string, string>) {
  const quota = await admin.create(ResourceQuota, { metadata: { namespace, name: 'quota' }, spec: { hard } });
  const used = Object.fromEntries(Object.keys(hard).map((name) => [name, '0']));
  await everywhere(admin.updateStatus(ResourceQuota, quota, { hard, used }));
}

const only = (namespace: string) => ({
  namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
});
const writesOf = (...resources: string[]) => [
  { operations: ['*' as const], apiGroups: ['*'], apiVersions: ['*'], resources },
];
const configMap = (namespace: string, name: string, data?: Record<string, string>) => ({
  metadata: { namespace, name },
  data,
});
const patching = (...patch: object[]) => ({
  allowed: true,
  patchType: 'JSONPatch',
  patch: btoa(JSON.stringify(patch)),
});

type Answer = (request: any) => object | Promise<object>;

async function addWebhooks(
  type: 'Mutating' | 'Validating',
  namespace: string,
  ...hooks: [Answer, Partial<MutatingWebhook>?][]
) {
  const webhooks = hooks.map(([answer, settings], index) => {
    const path = `/${type}/${namespace}/${index}`;
    server.handlers.set(path, async ({ request, ...review }: any) => ({
      ...review,
      response: { uid: request.uid, ...(await answer(request)) },
    }));
    const clientConfig = { url: server.url + path, caBundle: btoa(server.ca) };
    const usual = {
      sideEffects: 'None' as const,
      admissionReviewVersions: ['v1'],
      rules: writesOf('configmaps', 'pods'),
      timeoutSeconds: 30,
    };
    return { name: `hook-${index}.example.com`, clientConfig, ...usual, ...only(namespace), ...settings };
  });
  const kind = type === 'Mutating' ? kinds.MutatingWebhookConfiguration : kinds.ValidatingWebhookConfiguration;
  await everywhere(admin.create(kind, { metadata: { name: namespace }, webhooks }));
}

async function addPolicy(name: string, spec: ValidatingAdmissionPolicySpec, binding: object = {}) {
  const matchConstraints = { resourceRules: writesOf('configmaps') };
  await admin.create(kinds.ValidatingAdmissionPolicy, { metadata: { name }, spec: { matchConstraints, ...spec } });
  const bound = { policyName: name, validationActions: ['Deny' as const], matchResources: only(name), ...binding };
  await everywhere(admin.create(kinds.ValidatingAdmissionPolicyBinding, { metadata: { name }, spec: bound }));
}

describe.concurrent.each(DOORS)('through %s', (door) => {
  async function setUp(name: string, labels?: Record<string, string>): Promise<[string, Client<Transport>]> {
    return [
      await everywhere(makeNamespace(admin, `${name}-${door}`, labels)),
      await callers.as(door, 'tester', ['system:masters']),
    ];
  }

  test('nothing is created in a namespace that is missing or terminating, and default stays', async () => {
    const [namespace, client] = await setUp('leaving');
    await everywhere(admin.delete(Namespace, { name: namespace }));
    expect(await outcome(client.create(ConfigMap, configMap('nowhere', 'a')))).toBe(
      '404 namespaces "nowhere" not found',
    );
    await expect(client.create(ConfigMap, configMap(namespace, 'a'))).rejects.toMatchObject({
      code: 403,
      details: { causes: [{ reason: 'NamespaceTerminating' }] },
    });
    expect(await outcome(client.delete(Namespace, { name: 'default' }))).toMatch(/^403/);
  });

  test("a pod gets its account's token, its priority, and tolerations where it has none of its own", async () => {
    const [namespace, client] = await setUp('pods');
    await admin.create(kinds.PriorityClass, { metadata: { name: namespace }, value: 7 });
    const own = {
      key: 'node.kubernetes.io/unreachable',
      operator: 'Exists',
      effect: 'NoExecute',
      tolerationSeconds: 60,
    } as const;
    const { spec } = await client.create(
      Pod,
      pod(namespace, 'a', { priorityClassName: namespace, tolerations: [own] }),
    );
    expect(spec).toMatchObject({ serviceAccountName: 'default', priority: 7 });
    expect(spec.containers[0]?.volumeMounts?.[0]?.mountPath).toBe('/var/run/secrets/kubernetes.io/serviceaccount');
    expect(spec.tolerations).toEqual([own, { ...own, key: 'node.kubernetes.io/not-ready', tolerationSeconds: 0 }]);
    expect(
      (await client.create(Pod, pod(namespace, 'b', { automountServiceAccountToken: false }))).spec.volumes,
    ).toBeUndefined();
    for (const wrong of [
      { serviceAccountName: 'none' },
      { priorityClassName: 'none' },
      { priority: 9 },
      { runtimeClassName: 'none' },
    ]) {
      expect(await outcome(client.create(Pod, pod(namespace, 'c', wrong))), JSON.stringify(wrong)).toMatch(/^403/);
    }
  });

  test('a LimitRange fills in defaults, and bounds containers and pods', async () => {
    const [namespace, client] = await setUp('limits');
    const limits = [
      { type: 'Container', default: { cpu: '500m' }, max: { cpu: '1' } },
      { type: 'Pod', max: { cpu: '1200m' } },
    ];
    await everywhere(admin.create(kinds.LimitRange, { metadata: { namespace, name: 'range' }, spec: { limits } }));
    const containers = ['a', 'b', 'c'].map((name) => ({ name, image: 'app' }));
    expect((await client.create(Pod, pod(namespace, 'a'))).spec.containers[0]?.resources).toEqual({
      limits: { cpu: '500m' },
      requests: { cpu: '500m' },
    });
    expect(
      await outcome(client.create(Pod, pod(namespace, 'b', {}, { resources: { limits: { cpu: '1100m' } } }))),
    ).toBe('403 pods "b" is forbidden: maximum cpu usage per Container is 1, but limit is 1100m');
    expect(await outcome(client.create(Pod, pod(namespace, 'c', { containers })))).toMatch(
      /per Pod is 1200m, but limit is 1500m$/,
    );
  });

  test('a quota charges what is created, and neither a dry run nor a refusal', async () => {
    const [namespace, client] = await setUp('quota');
    const asking = (name: string, cpu: string) => pod(namespace, name, {}, { resources: { requests: { cpu } } });
    await setQuota(namespace, { 'requests.cpu': '1' });
    await client.create(Pod, asking('a', '600m'), { options: { dryRun: 'All' } });
    await client.create(Pod, asking('a', '600m'));
    expect(await outcome(client.create(Pod, asking('a', '100m')))).toMatch(/^409/);
    expect(await outcome(client.create(Pod, pod(namespace, 'b')))).toMatch(
      /failed quota: quota: must specify requests.cpu for: main$/,
    );
    expect(await outcome(client.create(Pod, asking('b', '500m')))).toBe(
      '403 pods "b" is forbidden: exceeded quota: quota, requested: requests.cpu=500m, used: requests.cpu=600m, limited: requests.cpu=1',
    );
  });

  test('a claim grows only if its class allows that', async () => {
    const namespace = await makeNamespace(admin, `resize-${door}`);
    const client = await callers.as(door, 'tester', ['system:masters']);
    const sized = (storage: string) => ({ resources: { requests: { storage } } });
    async function grow(allowVolumeExpansion: boolean) {
      const name = `${namespace}-${allowVolumeExpansion}`;
      await admin.create(kinds.StorageClass, {
        metadata: { name },
        provisioner: 'example.com/disk',
        allowVolumeExpansion,
      });
      const claim = await admin.create(kinds.PersistentVolumeClaim, {
        metadata: { namespace, name },
        spec: { storageClassName: name, accessModes: ['ReadWriteOnce'], ...sized('1Gi') },
      });
      await everywhere(admin.updateStatus(kinds.PersistentVolumeClaim, claim, { phase: 'Bound' }));
      return outcome(client.patch(kinds.PersistentVolumeClaim, claim.metadata, { spec: sized('2Gi') }));
    }
    expect([await grow(true), await grow(false)]).toEqual(['ok', expect.stringMatching(/^403 .*must support resize/)]);
  });

  test("PodSecurity holds pods to their namespace's level", async () => {
    const [namespace, client] = await setUp('baseline', { 'pod-security.kubernetes.io/enforce': 'baseline' });
    expect(await outcome(client.create(Pod, pod(namespace, 'a')))).toBe('ok');
    expect(await outcome(client.create(Pod, pod(namespace, 'b', { hostPID: true })))).toMatch(
      /^403 .*"baseline:latest": host namespaces \(hostPID=true\)$/,
    );
    const debug = {
      spec: { ephemeralContainers: [{ name: 'debug', image: 'app:1', securityContext: { privileged: true } }] },
    };
    expect(
      await outcome(client.patch(Pod, { namespace, name: 'a' }, debug, { subresource: 'ephemeralcontainers' })),
    ).toMatch(/^403 .*privileged/);
  });

  test('webhooks mutate in order, are called again if they ask, and validators see the result', async () => {
    const [namespace, client] = await setUp('mutate');
    const sidecar = { op: 'add', path: '/spec/containers/-', value: { name: 'sidecar', image: 'proxy:1' } };
    const count: Answer = ({ object }) =>
      patching({ op: 'add', path: '/metadata/labels', value: { containers: String(object.spec.containers.length) } });
    await addWebhooks('Mutating', namespace, [count, { reinvocationPolicy: 'IfNeeded' }], [() => patching(sidecar)]);
    await addWebhooks('Validating', namespace, [
      ({ object }) => ({
        allowed: object.metadata.labels.containers === '2' && object.metadata.name === 'good',
        status: { code: 418, message: 'no' },
      }),
    ]);
    const { spec } = await client.create(Pod, pod(namespace, 'good'));
    expect(spec.containers[1]).toMatchObject({ imagePullPolicy: 'IfNotPresent', volumeMounts: [{ readOnly: true }] });
    expect(await outcome(client.create(Pod, pod(namespace, 'bad')))).toBe(
      '418 admission webhook "hook-0.example.com" denied the request: no',
    );
  });

  test('a webhook that fails admits nothing, unless its policy is Ignore', async () => {
    const [namespace, client] = await setUp('failing');
    const failures: Record<string, [Answer, Partial<MutatingWebhook>?]> = {
      crashes: [() => Promise.reject(new Error('crash'))],
      hangs: [() => new Promise(() => {}), { timeoutSeconds: 1 }],
      confused: [() => ({ uid: 'other', allowed: true })],
      untrusted: [() => ({ allowed: true }), { clientConfig: { url: server.url } }],
      absent: [() => ({ allowed: true }), { clientConfig: { service: { namespace, name: 'none' } } }],
    };
    const hooks = Object.entries(failures).flatMap(([name, [answer, settings]]) =>
      (['Fail', 'Ignore'] as const).map((failurePolicy): [Answer, Partial<MutatingWebhook>] => [
        answer,
        { ...settings, failurePolicy, objectSelector: { matchLabels: { [name]: failurePolicy } } },
      ]),
    );
    await addWebhooks('Validating', namespace, ...hooks);
    const write = (name: string, policy: string) =>
      outcome(client.create(ConfigMap, { metadata: { namespace, name, labels: { [name]: policy } } }));
    for (const name of Object.keys(failures)) {
      const refusal = await write(name, 'Fail');
      expect(refusal, name).toMatch(/^500 .*failed calling webhook/);
      if (name === 'hangs') expect(refusal).toMatch(/no answer from https:\/\/[^/]+\/\S+\?timeout=1s/);
      expect(await write(name, 'Ignore'), name).toBe('ok');
    }
  });

  test('a webhook hears of the deletes that match its conditions, and of no read', async () => {
    const [namespace, client] = await setUp('conditions');
    const matchConditions = [{ name: 'kept', expression: 'oldObject != null && oldObject.metadata.name == "kept"' }];
    await addWebhooks('Validating', namespace, [() => ({ allowed: false }), { matchConditions }]);
    for (const name of ['kept', 'free']) await client.create(ConfigMap, configMap(namespace, name));
    expect(await outcome(client.get(ConfigMap, { namespace, name: 'kept' }))).toBe('ok');
    expect(await outcome(client.delete(ConfigMap, { namespace, name: 'free' }))).toBe('ok');
    expect(await outcome(client.delete(ConfigMap, { namespace, name: 'kept' }))).toMatch(/^400 .*without explanation/);
  });

  test('a policy checks objects with its parameters, its variables and the authorizer', async () => {
    const [namespace] = await setUp('policy');
    const user = `writer-${door}`;
    const client = await callers.as(door, user);
    await grant(admin, user, namespace, rule('create', 'configmaps'));
    await admin.create(ConfigMap, configMap('default', namespace, { max: '1' }));
    await addPolicy(
      namespace,
      {
        paramKind: { apiVersion: 'v1', kind: 'ConfigMap' },
        variables: [
          { name: 'keys', expression: 'size(object.data)' },
          { name: 'fits', expression: 'variables.keys <= int(params.data.max)' },
        ],
        validations: [
          {
            expression: 'variables.fits || authorizer.requestResource.check("exceed").allowed()',
            messageExpression: '"keys: " + string(variables.keys)',
          },
        ],
      },
      { paramRef: { namespace: 'default', name: namespace, parameterNotFoundAction: 'Deny' } },
    );
    const write = (name: string, data?: Record<string, string>) =>
      outcome(client.create(ConfigMap, configMap(namespace, name, data)));
    expect(await write('one', { a: '' })).toBe('ok');
    expect(await write('two', { a: '', b: '' })).toMatch(
      /^422 configmaps "two" is forbidden: ValidatingAdmissionPolicy .* denied request: keys: 2$/,
    );
    expect(await write('none')).toMatch(/^422 .*resulted in error/);
    await grant(admin, user, namespace, rule('exceed', 'configmaps'));
    expect(await write('two', { a: '', b: '' })).toBe('ok');
  });
});

describe.concurrent('through any door', () => {
  test('writes that race through three apiservers never exceed a quota', async () => {
    const namespace = await makeNamespace(admin, 'race');
    await setQuota(namespace, { configmaps: '20' });
    const racers = members.flatMap((member, at) =>
      Array.from({ length: 15 }, (_, index) =>
        outcome(member.create(ConfigMap, configMap(namespace, `c-${at}-${index}`))),
      ),
    );
    const outcomes = await Promise.all(racers);
    expect(outcomes.filter((each) => each === 'ok')).toHaveLength(20);
    expect(outcomes.filter((each) => each.includes('exceeded quota'))).toHaveLength(25);
    expect((await admin.get(ResourceQuota, { namespace, name: 'quota' })).status.used).toEqual({ configmaps: '20' });
  });

  test('a binding and a namespace made through one apiserver count at once on the others', async () => {
    for (const [index, member] of members.entries()) {
      const namespace = await makeNamespace(member, `fresh-${index}`);
      await grant(member, 'newcomer', namespace, rule('create', 'configmaps'));
      expect(await outcome((await callers.as('grpc', 'newcomer')).create(ConfigMap, configMap(namespace, 'a')))).toBe(
        'ok',
      );
    }
  });

  test('an exec sent as GET passes admission', async () => {
    const namespace = await makeNamespace(admin, 'connect');
    await admin.create(Pod, pod(namespace, 'a'));
    const refuse: Answer = ({ operation, object }) => ({
      allowed: false,
      status: { code: 403, message: `${operation} ${object.command}` },
    });
    await addWebhooks('Validating', namespace, [refuse, { rules: writesOf('pods/exec') }]);
    const reply = await cluster.request('GET', `/api/v1/namespaces/${namespace}/pods/a/exec?command=ls&stdout=true`);
    expect([reply.status, reply.text]).toEqual([403, expect.stringContaining('CONNECT ls')]);
  });

  test('a webhook is shown the version that it asks for, and its patch is carried back', async () => {
    const namespace = await makeNamespace(admin, 'versions');
    const rules = [
      {
        operations: ['CREATE' as const],
        apiGroups: ['autoscaling'],
        apiVersions: ['v1'],
        resources: ['horizontalpodautoscalers'],
      },
    ];
    await addWebhooks('Mutating', namespace, [
      () => patching({ op: 'add', path: '/spec/targetCPUUtilizationPercentage', value: 42 }),
      { rules },
    ]);
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    const { spec } = await admin.create(kinds.HorizontalPodAutoscaler, {
      metadata: { namespace, name: 'web' },
      spec: { scaleTargetRef, maxReplicas: 2 },
    });
    expect(spec.metrics?.[0]?.resource?.target.averageUtilization).toBe(42);
  });

  test('warnings reach the client from a policy, a webhook and PodSecurity', async () => {
    const namespace = await makeNamespace(admin, 'warnings', { 'pod-security.kubernetes.io/warn': 'restricted' });
    await addWebhooks('Validating', namespace, [() => ({ allowed: true, warnings: ['from the webhook'] })]);
    await addPolicy(
      namespace,
      {
        matchConstraints: { resourceRules: writesOf('pods') },
        validations: [{ expression: 'false', message: 'from the policy' }],
      },
      { validationActions: ['Warn'] },
    );
    const { status, headers } = await cluster.request('POST', `/api/v1/namespaces/${namespace}/pods`, {
      apiVersion: 'v1',
      kind: 'Pod',
      ...pod(namespace, 'a'),
    });
    expect(status).toBe(201);
    expect(headers['warning']).toMatch(/would violate PodSecurity.*from the policy.*from the webhook/);
  });

  test("only somebody who may read a kind makes it a policy's parameter", async () => {
    const author = await callers.as('rest', 'author');
    const spec = {
      paramKind: { apiVersion: 'v1', kind: 'Secret' },
      matchConstraints: { resourceRules: writesOf('pods') },
      validations: [{ expression: 'true' }],
    };
    const write = () =>
      outcome(author.create(kinds.ValidatingAdmissionPolicy, { metadata: { name: 'curious' }, spec }));
    await grant(
      admin,
      'author',
      undefined,
      rule('create', 'validatingadmissionpolicies', 'admissionregistration.k8s.io'),
    );
    expect(await write()).toMatch(/^403 .*may not get the secrets/);
    await grant(admin, 'author', undefined, rule('get', 'secrets'));
    expect(await write()).toBe('ok');
  });

  test('an expression that does not compile is refused with its place', async () => {
    expect(await outcome(addPolicy('broken', { validations: [{ expression: 'object.' }] }))).toMatch(
      /^422 .*spec.validations\[0\].expression.*compilation failed/,
    );
  });

  test('claims, ingresses, nodes and pods get their defaults', async () => {
    const namespace = await makeNamespace(admin, 'defaults');
    const metadata = { namespace, name: 'a' };
    const asDefault = (kind: string) => ({
      name: 'usual',
      annotations: { [`${kind}.kubernetes.io/is-default-class`]: 'true' },
    });
    await admin.create(kinds.StorageClass, { metadata: asDefault('storageclass'), provisioner: 'example.com/disk' });
    await admin.create(kinds.IngressClass, {
      metadata: asDefault('ingressclass'),
      spec: { controller: 'example.com/ingress' },
    });
    const sandbox = {
      handler: 'sandbox',
      overhead: { podFixed: { cpu: '10m' } },
      scheduling: { nodeSelector: { sandbox: 'yes' } },
    };
    await everywhere(admin.create(kinds.RuntimeClass, { metadata: { name: 'sandbox' }, ...sandbox }));

    expect(
      await admin.create(kinds.PersistentVolumeClaim, {
        metadata,
        spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
      }),
    ).toMatchObject({
      metadata: { finalizers: ['kubernetes.io/pvc-protection'] },
      spec: { storageClassName: 'usual' },
    });
    const defaultBackend = { service: { name: 'web', port: { number: 80 } } };
    expect((await admin.create(kinds.Ingress, { metadata, spec: { defaultBackend } })).spec.ingressClassName).toBe(
      'usual',
    );
    expect((await admin.create(kinds.Node, { metadata: { name: 'new' }, spec: {} })).spec.taints).toEqual([
      { key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' },
    ]);
    expect((await admin.create(Pod, pod(namespace, 'a', { runtimeClassName: 'sandbox' }))).spec).toMatchObject({
      overhead: { cpu: '10m' },
      nodeSelector: { sandbox: 'yes' },
    });
  });
});

test('with AlwaysDeny as authorizer and as plugin, only the admin reads, and nobody writes or connects', async () => {
  const flags = ['--authorization-mode=AlwaysDeny', '--enable-admission-plugins=AlwaysDeny'];
  const closed = await startCluster({
    args: ['--without=scheduler,controller-manager,kube-proxy,nats', ...flags.map((flag) => `--apiserver-arg=${flag}`)],
  });
  const visitors = new Callers(closed);
  onTestFinished(() => {
    visitors.close();
    return closed.destroy();
  });
  const denial = expect.stringMatching(/^403 .*denying all modifications/);
  const service = { namespace: 'default', name: 'kubernetes' };
  for (const door of DOORS) {
    const [master, stranger] = [await visitors.as(door, 'tester', ['system:masters']), await visitors.as(door, 'eve')];
    const calls = [
      master.get(kinds.Service, service),
      master.create(ConfigMap, { metadata: service }),
      master.patch(kinds.Service, service, { metadata: { labels: { a: 'b' } } }),
      master.delete(kinds.Service, service),
      stranger.get(kinds.Service, service),
    ];
    expect(await Promise.all(calls.map(outcome))).toEqual([
      'ok',
      denial,
      denial,
      denial,
      expect.stringMatching(/^403 .*cannot get/),
    ]);
  }
  expect((await closed.request('GET', '/api/v1/namespaces/default/services/kubernetes/proxy/')).status).toBe(403);
});
