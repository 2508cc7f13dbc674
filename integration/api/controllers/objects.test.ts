import 'reflect-metadata';
import { createHmac, webcrypto, X509Certificate } from 'node:crypto';
import { Pkcs10CertificateRequestGenerator } from '@peculiar/x509';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bootstrapSecretRef, toBootstrapSecret } from '#api/bootstrap-token';
import { conditionHolds, findCondition } from '#api/conditions';
import type { Kind, KubeObject } from '#api/kind';
import {
  CertificateSigningRequest,
  ClusterRole,
  ConfigMap,
  CustomResourceDefinition,
  Deployment,
  Endpoints,
  EndpointSlice,
  Ingress,
  Namespace,
  Node,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  PodDisruptionBudget,
  ReplicaSet,
  ResourceQuota,
  Secret,
  Service,
  ServiceAccount,
  StorageClass,
  TokenReview,
} from '#api/kinds';
import { controlledBy, isDeleting } from '#api/meta';
import type { CertificateSigningRequestSpec } from '#api/types';
import { type Cluster, startCluster } from '../../support/cluster.ts';
import { until } from '../../support/until.ts';
import { EXIT_CODE, isServing, nameOf, podsOf, READY, Scene, template } from '../../support/scene.ts';

let cluster: Cluster;

beforeAll(async () => {
  const flags = ['--auto-token-secrets', '--load-balancer-range=192.0.2.0/29', '--shared-volume-dir=/shared'];
  cluster = await startCluster({
    nodes: 3,
    args: ['--timing', 'upstream', ...flags.map((flag) => `--controller-manager-arg=${flag}`)],
  });
});
afterAll(() => cluster?.destroy());

const decode = (base64 = '') => Buffer.from(base64, 'base64').toString();
const HELD = { finalizers: ['example.com/hold'] };
const RELEASE = { metadata: { finalizers: null } };

async function defineKind(scene: Scene): Promise<Kind> {
  const group = `${scene.namespace}.example.com`;
  const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }];
  await scene.create(CustomResourceDefinition, `widgets.${group}`, {
    spec: { group, scope: 'Namespaced', names: { plural: 'widgets', kind: 'Widget' }, versions },
  });
  await scene.until(CustomResourceDefinition, `widgets.${group}`, ({ status }) =>
    conditionHolds(status.conditions, 'Established'),
  );
  return { group, version: 'v1', kind: 'Widget', resource: 'widgets', namespaced: true };
}

describe.concurrent('Services', () => {
  const slicesOf = (scene: Scene, name: string) => scene.list(EndpointSlice, `kubernetes.io/service-name=${name}`);
  const readyIn = (slices: EndpointSlice[]) =>
    slices.flatMap(({ endpoints }) =>
      endpoints.filter(({ conditions }) => conditions?.ready).flatMap(({ addresses }) => addresses),
    );

  test('endpoints follow readiness and named ports, and go with their Service', async () => {
    const scene = await Scene.open(cluster);
    const containers = [{ name: 'main', image: 'app:1', ports: [{ name: 'http', containerPort: 8080 }] }];
    await scene.create(Service, 'web', {
      spec: { selector: { app: 'web' }, ports: [{ port: 80, targetPort: 'http' }] },
    });
    await scene.create(Deployment, 'web', { spec: { replicas: 2, ...podsOf('web', { containers }) } });
    const [sick, well] = await scene.untilPods(2);
    await until('both in the slices', async () => readyIn(await slicesOf(scene, 'web')).length === 2);

    await scene.annotate(nameOf(sick!), { [READY]: 'false' });
    await until('one in the slices', async () => readyIn(await slicesOf(scene, 'web')).join() === well!.status.podIP);
    expect(await slicesOf(scene, 'web')).toMatchObject([{ ports: [{ port: 8080, protocol: 'TCP' }] }]);
    const { subsets } = await scene.until(
      Endpoints,
      'web',
      (each) => each.subsets?.[0]?.notReadyAddresses?.[0]?.ip === sick!.status.podIP && each.subsets?.[0]?.addresses,
    );
    expect(subsets).toMatchObject([{ addresses: [{ ip: well!.status.podIP }], ports: [{ port: 8080 }] }]);

    await scene.delete(Service, 'web');
    await scene.untilGone(Endpoints, 'web');
    await until('no slices', async () => (await slicesOf(scene, 'web')).length === 0);
  });

  test('Endpoints that are written by hand are mirrored', async () => {
    const scene = await Scene.open(cluster);
    await scene.create(Service, 'outside', { spec: { ports: [{ port: 80 }] } });
    await scene.create(Endpoints, 'outside', {
      subsets: [{ addresses: [{ ip: '198.51.100.7' }], ports: [{ port: 80 }] }],
    });
    await until('the mirror', async () => readyIn(await slicesOf(scene, 'outside')).join() === '198.51.100.7');
    await scene.delete(Endpoints, 'outside');
    await until('no slices', async () => (await slicesOf(scene, 'outside')).length === 0);
  });

  test('each load balancer gets an address of its own, and an Ingress those of the nodes', async () => {
    const scene = await Scene.open(cluster);
    const spec = { type: 'LoadBalancer' as const, ports: [{ port: 80 }] };
    await scene.create(Service, 'chosen', { spec: { ...spec, loadBalancerIP: '192.0.2.1' } });
    await scene.create(Service, 'any', { spec });
    const balanced = await Promise.all(
      ['chosen', 'any'].map((name) => scene.until(Service, name, ({ status }) => status.loadBalancer?.ingress)),
    );
    expect(balanced.map(({ status }) => status.loadBalancer!.ingress![0]!.ip)).toEqual(['192.0.2.1', '192.0.2.2']);

    await scene.create(Ingress, 'front', {
      spec: { defaultBackend: { service: { name: 'any', port: { number: 80 } } } },
    });
    const ingress = await scene.until(Ingress, 'front', ({ status }) => status.loadBalancer?.ingress);
    expect(ingress.spec.ingressClassName).toBe('pinnace');
    expect(ingress.status.loadBalancer!.ingress).toContainEqual({
      ip: (await scene.find(Node, 'node-1'))!.status.addresses![0]!.address,
    });
  });
});

describe.concurrent('deletion', () => {
  const ownedBy = (kind: Kind, ...owners: KubeObject[]) => ({
    ownerReferences: owners.map((owner) => ({ ...controlledBy(kind, owner), controller: false })),
  });

  test('an orphaning deletion leaves the dependents, and a background one takes them', async () => {
    const scene = await Scene.open(cluster);
    await scene.create(Deployment, 'web', { spec: { replicas: 2, ...podsOf('web') } });
    await scene.untilPods(2);
    await scene.delete(Deployment, 'web', 'Orphan');
    await scene.untilGone(Deployment, 'web');
    const [set] = await scene.list(ReplicaSet);
    expect(set!.metadata.ownerReferences).toBeUndefined();
    await scene.delete(ReplicaSet, nameOf(set!));
    await scene.untilPods(0);
  });

  test('an owner deleted in the foreground stays until its dependents, and theirs, are gone', async () => {
    const scene = await Scene.open(cluster);
    const top = await scene.create(ConfigMap, 'top');
    const middle = await scene.create(ConfigMap, 'middle', { metadata: ownedBy(ConfigMap, top) });
    await scene.create(ConfigMap, 'bottom', { metadata: { ...ownedBy(ConfigMap, middle), ...HELD } });
    await scene.delete(ConfigMap, 'top', 'Foreground');
    await scene.until(ConfigMap, 'bottom', isDeleting);
    expect(await scene.find(ConfigMap, 'top')).toBeDefined();
    await scene.patch(ConfigMap, 'bottom', RELEASE);
    await scene.untilGone(ConfigMap, 'top');
  });

  test('a cycle of owners does not block a foreground deletion', async () => {
    const scene = await Scene.open(cluster);
    const hen = await scene.create(ConfigMap, 'hen');
    const egg = await scene.create(ConfigMap, 'egg', { metadata: ownedBy(ConfigMap, hen) });
    await scene.patch(ConfigMap, 'hen', { metadata: ownedBy(ConfigMap, egg) });
    await scene.delete(ConfigMap, 'hen', 'Foreground');
    await until(
      'both to go',
      async () => !(await scene.find(ConfigMap, 'hen')) && !(await scene.find(ConfigMap, 'egg')),
    );
  });

  test('a dependent stays while any of its owners does, custom ones too', async () => {
    const scene = await Scene.open(cluster);
    const Widget = await defineKind(scene);
    const owners = [await scene.create(Widget, 'one'), await scene.create(Widget, 'two')];
    await scene.create(Widget, 'part', { metadata: ownedBy(Widget, ...owners) });
    await scene.delete(Widget, 'one');
    const part = await scene.until(Widget, 'part', ({ metadata }) => metadata.ownerReferences?.length === 1);
    expect(part.metadata.ownerReferences).toMatchObject([{ name: 'two' }]);
    await scene.delete(Widget, 'two');
    await scene.untilGone(Widget, 'part');
  });

  test('a namespace loses its pods first, says what holds it up, and goes with all its kinds', async () => {
    const scene = await Scene.open(cluster);
    const Widget = await defineKind(scene);
    await scene.create(Widget, 'gadget');
    await scene.create(Deployment, 'web', { spec: { replicas: 3, ...podsOf('web') } });
    await scene.create(Pod, 'held', { ...template('held'), metadata: HELD });
    await scene.delete(Namespace, scene.namespace);
    await scene.untilPods(1, isDeleting);
    const { status } = await scene.until(Namespace, scene.namespace, (each) =>
      conditionHolds(each.status.conditions, 'NamespaceFinalizersRemaining'),
    );
    expect(findCondition(status.conditions, 'NamespaceFinalizersRemaining')!.message).toContain(
      'example.com/hold in 1 resource',
    );
    expect(await scene.list(Widget)).toHaveLength(1);

    await scene.patch(Pod, 'held', RELEASE);
    await scene.untilGone(Namespace, scene.namespace);
    for (const kind of [Widget, Deployment, ConfigMap, ServiceAccount])
      expect(await scene.list<KubeObject>(kind)).toEqual([]);
  });
});

describe.concurrent('policies', () => {
  test('a quota counts what is in its scope, and gets it back when a pod ends or an object goes', async () => {
    const scene = await Scene.open(cluster);
    const containers = [{ name: 'main', image: 'app:1', resources: { requests: { cpu: '100m' } } }];
    await scene.create(Pod, 'sized', template('a', { containers, restartPolicy: 'Never' }));
    await scene.create(Pod, 'unsized', template('b'));
    await scene.create(Service, 'web', { spec: { type: 'NodePort', ports: [{ port: 80 }] } });
    await scene.create(ResourceQuota, 'compute', {
      spec: { hard: { pods: '5', cpu: '1' }, scopes: ['NotBestEffort'] },
    });
    await scene.create(ResourceQuota, 'objects', {
      spec: { hard: { 'count/services': '5', 'services.nodeports': '5' } },
    });
    const used = async (name: string) =>
      (await scene.until(ResourceQuota, name, ({ status }) => status.used)).status.used;
    expect(await used('compute')).toEqual({ pods: '1', cpu: '100m' });
    expect(await used('objects')).toEqual({ 'count/services': '1', 'services.nodeports': '1' });

    await scene.annotate('sized', { [EXIT_CODE]: '0' });
    await scene.delete(Service, 'web');
    for (const name of ['compute', 'objects'])
      await scene.until(ResourceQuota, name, ({ status }) => Object.values(status.used!).join() === '0,0');
  });

  test('a budget allows one eviction at a time, and so holds up a drain until the pod is replaced', async () => {
    const scene = await Scene.open(cluster);
    await scene.create(Deployment, 'web', { spec: { replicas: 3, ...podsOf('web') } });
    await scene.create(PodDisruptionBudget, 'web', {
      spec: { maxUnavailable: 1, selector: { matchLabels: { app: 'web' } } },
    });
    const [sick, well] = await scene.untilPods(3);
    const allows = (count: number) =>
      scene.until(
        PodDisruptionBudget,
        'web',
        ({ status }) => status.disruptionsAllowed === count && status.currentHealthy === 2 + count,
      );
    expect((await allows(1)).status).toMatchObject({ expectedPods: 3, desiredHealthy: 2 });

    await scene.annotate(nameOf(sick!), { [READY]: 'false' });
    await allows(0);
    const path = `/api/v1/namespaces/${scene.namespace}/pods/${nameOf(well!)}/eviction`;
    const evict = async () =>
      (
        await cluster.request('POST', path, {
          apiVersion: 'policy/v1',
          kind: 'Eviction',
          metadata: { name: nameOf(well!) },
        })
      ).status;
    expect(await evict()).toBe(429);
    await scene.delete(Pod, nameOf(sick!));
    await allows(1);
    expect(await evict()).toBe(201);
    await scene.until(
      PodDisruptionBudget,
      'web',
      ({ status }) => !status.disruptedPods && status.disruptionsAllowed === 1,
    );
  });

  test('an aggregated role gains and loses the rules of the roles that it selects', async () => {
    const scene = await Scene.open(cluster);
    const labels = { 'example.com/part-of': 'whole' };
    const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
    await scene.create(ClusterRole, 'whole', { aggregationRule: { clusterRoleSelectors: [{ matchLabels: labels }] } });
    await scene.create(ClusterRole, 'part', { metadata: { labels }, rules });
    expect((await scene.until(ClusterRole, 'whole', (role) => role.rules?.length)).rules).toEqual(rules);
    await scene.delete(ClusterRole, 'part');
    await scene.until(ClusterRole, 'whole', (role) => !role.rules?.length);
  });
});

describe.concurrent('credentials', () => {
  test("a namespace's root CA and default account are put back", async () => {
    const scene = await Scene.open(cluster);
    const { data } = await scene.until(ConfigMap, 'kube-root-ca.crt');
    expect(new X509Certificate(data!['ca.crt']!).ca).toBe(true);
    await scene.patch(ConfigMap, 'kube-root-ca.crt', { data: { 'ca.crt': 'spoiled' } });
    await scene.until(ConfigMap, 'kube-root-ca.crt', (each) => each.data!['ca.crt'] === data!['ca.crt']);
    await scene.delete(ServiceAccount, 'default');
    await scene.until(ServiceAccount, 'default');
  });

  test('an account gets a token Secret that authenticates, is mounted, and goes with the account', async () => {
    const scene = await Scene.open(cluster);
    await scene.create(ServiceAccount, 'robot');
    const name = (await scene.until(ServiceAccount, 'robot', ({ secrets }) => secrets)).secrets![0]!.name!;
    expect(name).toMatch(/^robot-token-\w{5}$/);
    const { data } = await scene.until(Secret, name, (secret) => secret.data?.['token']);
    const review = await cluster.client.create(TokenReview, { metadata: {}, spec: { token: decode(data!['token']) } });
    expect(review.status.user?.username).toBe(`system:serviceaccount:${scene.namespace}:robot`);
    const pod = await scene.create(Pod, 'robot', template('robot', { serviceAccountName: 'robot' }));
    expect(pod.spec.volumes).toMatchObject([{ secret: { secretName: name } }]);
    await scene.delete(ServiceAccount, 'robot');
    await scene.untilGone(Secret, name);
  });

  test('a bootstrap token signs cluster-info until it expires, and is then deleted', async () => {
    const { client } = cluster;
    const info = { namespace: 'kube-public', name: 'cluster-info' };
    if (!(await client.find(ConfigMap, info)))
      await client.create(ConfigMap, { metadata: info, data: { kubeconfig: 'clusters: []' } });
    const token = { id: 'abc123', secret: '0123456789abcdef', usages: ['signing'], groups: [], description: '' };
    await client.create(Secret, toBootstrapSecret({ ...token, expiresAtMs: Infinity }));
    const signatureNow = async () => (await client.get(ConfigMap, info)).data!['jws-kubeconfig-abc123'];
    const [header, , signature] = (await until('a signature', signatureNow)).split('.');
    const payload = Buffer.from((await client.get(ConfigMap, info)).data!['kubeconfig']!).toString('base64url');
    expect(signature).toBe(createHmac('sha256', token.secret).update(`${header}.${payload}`).digest('base64url'));

    await client.update(Secret, toBootstrapSecret({ ...token, expiresAtMs: Date.now() + 1000 }));
    await until(
      'the token to go',
      async () => !(await client.find(Secret, bootstrapSecretRef(token.id))) && !(await signatureNow()),
    );
  });

  async function request(name: string, spec: Omit<CertificateSigningRequestSpec, 'request'>): Promise<[Scene, string]> {
    const scene = await Scene.open(cluster);
    const signingAlgorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
    const keys = await webcrypto.subtle.generateKey(signingAlgorithm, false, ['sign', 'verify']);
    const pem = (await Pkcs10CertificateRequestGenerator.create({ name, keys, signingAlgorithm })).toString('pem');
    await scene.create(CertificateSigningRequest, scene.namespace, {
      spec: { ...spec, request: Buffer.from(pem).toString('base64') },
    });
    return [scene, scene.namespace];
  }

  test("a kubelet's request is approved and signed by the cluster's CA for the time asked", async () => {
    const signerName = 'kubernetes.io/kube-apiserver-client-kubelet';
    const [scene, name] = await request('O=system:nodes, CN=system:node:new', {
      signerName,
      usages: ['digital signature', 'client auth'],
      expirationSeconds: 3600,
    });
    const { status } = await scene.until(CertificateSigningRequest, name, (each) => each.status.certificate);
    const certificate = new X509Certificate(decode(status.certificate));
    const authority = new X509Certificate((await scene.until(ConfigMap, 'kube-root-ca.crt')).data!['ca.crt']!);
    expect([certificate.checkIssued(authority), certificate.verify(authority.publicKey), certificate.ca]).toEqual([
      true,
      true,
      false,
    ]);
    expect(certificate.subject).toBe('O=system:nodes\nCN=system:node:new');
    expect(Date.parse(certificate.validTo) - Date.parse(certificate.validFrom)).toBe(3_900_000);
  });

  test("an approved request that breaks its signer's rules fails", async () => {
    const [scene, name] = await request('CN=jane', {
      signerName: 'kubernetes.io/kube-apiserver-client',
      usages: ['client auth', 'cert sign'],
    });
    await scene.kubectl('certificate', 'approve', name);
    const { status } = await scene.until(CertificateSigningRequest, name, (each) =>
      conditionHolds(each.status.conditions, 'Failed'),
    );
    expect(status.certificate).toBeUndefined();
  });
});

describe.concurrent('volumes', () => {
  const wanting = (storage: string, storageClassName?: string) => ({
    accessModes: ['ReadWriteOnce' as const],
    resources: { requests: { storage } },
    storageClassName,
  });
  const isBound = ({ status }: PersistentVolumeClaim) => status.phase === 'Bound';

  test('a claim gets the smallest volume that fits, which is kept when the claim goes', async () => {
    const scene = await Scene.open(cluster);
    for (const size of [1, 5, 9]) {
      const spec = {
        capacity: { storage: `${size}Gi` },
        accessModes: ['ReadWriteOnce' as const],
        storageClassName: 'by-hand',
        hostPath: { path: '/data' },
      };
      await scene.create(PersistentVolume, `size-${size}`, { spec });
    }
    await scene.until(PersistentVolume, 'size-9', ({ status }) => status.phase === 'Available');
    await scene.create(PersistentVolumeClaim, 'data', { spec: wanting('2Gi', 'by-hand') });
    expect(await scene.until(PersistentVolumeClaim, 'data', isBound)).toMatchObject({
      spec: { volumeName: 'size-5' },
      status: { capacity: { storage: '5Gi' } },
    });
    await scene.delete(PersistentVolumeClaim, 'data');
    await scene.until(PersistentVolume, 'size-5', ({ status }) => status.phase === 'Released');
    await scene.delete(PersistentVolume, 'size-5');
    await scene.untilGone(PersistentVolume, 'size-5');
  });

  test("a local volume is made on its first pod's node, protected while in use, and deleted with its claim", async () => {
    const scene = await Scene.open(cluster);
    await scene.create(PersistentVolumeClaim, 'data', { spec: wanting('1Gi') });
    await scene.untilEvent('WaitForFirstConsumer');
    await scene.create(
      Pod,
      'db',
      template('db', { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] }),
    );
    const { spec } = await scene.until(Pod, 'db', isServing);
    const name = (await scene.until(PersistentVolumeClaim, 'data', isBound)).spec.volumeName!;
    expect((await scene.find(PersistentVolume, name))!.spec.nodeAffinity).toMatchObject({
      required: { nodeSelectorTerms: [{ matchExpressions: [{ values: [spec.nodeName] }] }] },
    });

    await scene.delete(PersistentVolumeClaim, 'data');
    await scene.annotate('db', { [READY]: 'false' });
    await scene.until(Pod, 'db', (pod) => !isServing(pod));
    expect(await scene.find(PersistentVolumeClaim, 'data')).toBeDefined();
    await scene.delete(Pod, 'db');
    await scene.untilGone(PersistentVolume, name);
  });

  test("a shared volume belongs to no node, and a pod's ephemeral claim goes with the pod", async () => {
    const scene = await Scene.open(cluster);
    await scene.until(StorageClass, 'shared');
    const volumes = [{ name: 'scratch', ephemeral: { volumeClaimTemplate: { spec: wanting('1Gi', 'shared') } } }];
    await scene.create(Pod, 'db', template('db', { volumes }));
    const name = (await scene.until(PersistentVolumeClaim, 'db-scratch', isBound)).spec.volumeName!;
    const { spec } = (await scene.find(PersistentVolume, name))!;
    expect([spec.hostPath?.path, spec.nodeAffinity]).toEqual([`/shared/${name}`, undefined]);
    await scene.delete(Pod, 'db');
    await scene.untilGone(PersistentVolume, name);
  });
});
