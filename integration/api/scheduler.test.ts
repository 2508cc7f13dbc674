import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { findCondition } from '#api/conditions';
import {
  Deployment,
  Event,
  Node,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  PriorityClass,
  Service,
} from '#api/kinds';
import type { NodeSpec, PodSpec } from '#api/types';
import { attempt, type Cluster, PINNACE, startCluster } from '../support/cluster.ts';
import { until } from '../support/until.ts';

const namespace = 'default';
let cluster: Cluster;

/** Each test has nodes of its own, which no kubelet runs, and keeps its pods to them by the label `pool`. */
function pool(name: string) {
  const { client } = cluster;
  const template = ({
    cpu,
    labels,
    ...spec
  }: Partial<PodSpec> & { cpu?: string; labels?: Record<string, string> } = {}) => ({
    metadata: { labels: { app: name, ...labels } },
    spec: {
      nodeSelector: { pool: name },
      terminationGracePeriodSeconds: 0,
      containers: [{ name: 'main', image: 'app:1', resources: { requests: cpu ? { cpu } : undefined } }],
      ...spec,
    },
  });
  const get = (pod: string) => client.get(Pod, { namespace, name: `${name}-${pod}` });
  const nodeOf = async (pod: string) =>
    (await until(`${pod} to be bound`, async () => (await get(pod)).spec.nodeName)).slice(name.length + 1);
  async function add(pod: string, sketch?: Parameters<typeof template>[0]) {
    const { metadata, spec } = template(sketch);
    await client.create(Pod, { metadata: { ...metadata, namespace, name: `${name}-${pod}` }, spec });
  }
  return {
    get,
    add,
    nodeOf,
    place: (pod: string, sketch?: Parameters<typeof template>[0]) => add(pod, sketch).then(() => nodeOf(pod)),
    remove: (pod: string) => client.delete(Pod, { namespace, name: `${name}-${pod}` }),
    waitsWith: (pod: string, words: string) =>
      until(`${pod} to say "${words}"`, async () =>
        findCondition((await get(pod)).status.conditions, 'PodScheduled')?.message?.includes(words),
      ),
    async addNode(node: string, labels: Record<string, string> = {}, spec: NodeSpec = {}) {
      const metadata = {
        name: `${name}-${node}`,
        labels: { pool: name, 'kubernetes.io/hostname': `${name}-${node}`, ...labels },
      };
      const conditions = [{ type: 'Ready', status: 'True', lastHeartbeatTime: new Date().toISOString() }];
      await client.create(Node, {
        metadata,
        spec,
        status: {
          conditions,
          capacity: { cpu: '4', memory: '8Gi', pods: '110' },
          allocatable: { cpu: '4', memory: '8Gi', pods: '110' },
        },
      });
      await until(
        `${node} to be ready`,
        async () => !(await client.get(Node, metadata)).spec.taints?.some(({ key }) => key.endsWith('not-ready')),
      );
    },
    /** Gives the nodes of the replicas, sorted. */
    async deploy(replicas: number, sketch?: Parameters<typeof template>[0]) {
      const spec = { replicas, selector: { matchLabels: { app: name } }, template: template(sketch) };
      await client.create(Deployment, { metadata: { namespace, name }, spec });
      return until('the replicas to be bound', async () => {
        const { items } = await client.list(Pod, { namespace, labelSelector: `app=${name}` });
        const nodes = items.flatMap(({ spec: { nodeName } }) => nodeName?.slice(name.length + 1) ?? []);
        return nodes.length === replicas && nodes.sort();
      });
    },
  };
}

async function poolWith(name: string, nodes: Record<string, Record<string, string>>) {
  const made = pool(name);
  await Promise.all(Object.entries(nodes).map(([node, labels]) => made.addNode(node, labels)));
  return made;
}

describe('the default provider', () => {
  beforeAll(async () => {
    cluster = await startCluster({ nodes: 1, args: ['--timing', 'upstream'] });
  });
  afterAll(() => cluster?.destroy());

  test.concurrent('three replicas land on three nodes', async () => {
    const nodes = await poolWith('spread', { a: {}, b: {}, c: {} });
    expect(await nodes.deploy(3)).toEqual(['a', 'b', 'c']);
  });

  test.concurrent('a pod that fits nowhere says why, and is bound once there is room', async () => {
    const nodes = await poolWith('room', { a: {}, b: {} });
    await nodes.place('one', { cpu: '3' });
    const freed = await nodes.place('two', { cpu: '3' });
    await nodes.add('three', { cpu: '3' });
    await nodes.waitsWith('three', '2 Insufficient cpu');
    const fieldSelector = 'involvedObject.name=room-three,reason=FailedScheduling';
    await until('an event', async () =>
      (await cluster.client.list(Event, { namespace, fieldSelector })).items.some(({ message }) =>
        message?.includes('2 Insufficient cpu'),
      ),
    );
    await nodes.remove('two');
    expect(await nodes.nodeOf('three')).toBe(freed);
  });

  test.concurrent('a taint keeps a pod off until the pod tolerates it', async () => {
    const nodes = pool('taint');
    await nodes.addNode('a', {}, { taints: [{ key: 'team', value: 'blue', effect: 'NoSchedule' }] });
    await nodes.add('pod');
    await nodes.waitsWith('pod', '1 node(s) had untolerated taint {team: blue}');
    await cluster.client.patch(
      Pod,
      { namespace, name: 'taint-pod' },
      [{ op: 'add', path: '/spec/tolerations/-', value: { key: 'team', operator: 'Exists' } }],
      { type: 'json' },
    );
    expect(await nodes.nodeOf('pod')).toBe('a');
  });

  test.concurrent('a cordoned node takes pods again once it is uncordoned', async () => {
    const nodes = pool('cordon');
    await nodes.addNode('a', {}, { unschedulable: true });
    await nodes.add('pod');
    await nodes.waitsWith('pod', '1 node(s) were unschedulable');
    await cluster.kubectl('uncordon', 'cordon-a');
    expect(await nodes.nodeOf('pod')).toBe('a');
  });

  test.concurrent.each([
    [
      'port',
      'free ports',
      { containers: [{ name: 'main', image: 'app:1', ports: [{ containerPort: 80, hostPort: 80 }] }] },
    ],
    ['disk', 'no available disk', { volumes: [{ name: 'data', awsElasticBlockStore: { volumeID: 'vol-1' } }] }],
    [
      'rival',
      'anti-affinity',
      {
        affinity: {
          podAntiAffinity: {
            requiredDuringSchedulingIgnoredDuringExecution: [
              { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: 'rival' } } },
            ],
          },
        },
      },
    ],
  ])('two pods with a %s in common wait for a second node', async (name, words, sketch) => {
    const nodes = await poolWith(name, { a: {} });
    await nodes.place('one', sketch);
    await nodes.add('two', sketch);
    await nodes.waitsWith('two', words);
    await nodes.addNode('b');
    expect(await nodes.nodeOf('two')).toBe('b');
  });

  test.concurrent('a pod with affinity waits for its friend, and joins it in its zone', async () => {
    const nodes = await poolWith('friend', { a: { zone: 'x' }, b: { zone: 'y' } });
    const term = { topologyKey: 'zone', labelSelector: { matchLabels: { role: 'cache' } } };
    await nodes.add('web', { affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } });
    await nodes.waitsWith('web', "2 node(s) didn't match pod affinity rules");
    const inY = {
      nodeSelectorTerms: [{ matchExpressions: [{ key: 'zone', operator: 'In' as const, values: ['y'] }] }],
    };
    await nodes.add('cache', {
      labels: { role: 'cache' },
      affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: inY } },
    });
    expect([await nodes.nodeOf('cache'), await nodes.nodeOf('web')]).toEqual(['b', 'b']);
  });

  test.concurrent('a spread constraint evens out zones of unequal size', async () => {
    const nodes = await poolWith('zones', { a: { rack: 'x' }, b: { rack: 'x' }, c: { rack: 'y' } });
    const constraint = {
      maxSkew: 1,
      topologyKey: 'rack',
      whenUnsatisfiable: 'DoNotSchedule' as const,
      labelSelector: { matchLabels: { app: 'zones' } },
    };
    expect(
      (await nodes.deploy(8, { topologySpreadConstraints: [constraint] })).filter((node) => node === 'c'),
    ).toHaveLength(4);
  });

  test.concurrent("gated pods and another scheduler's are passed over", async () => {
    const nodes = await poolWith('gate', { a: {} });
    await nodes.add('theirs', { schedulerName: 'other' });
    await nodes.add('gated', { schedulingGates: [{ name: 'example.com/wait' }] });
    await nodes.place('later');
    expect([(await nodes.get('theirs')).spec.nodeName, (await nodes.get('gated')).spec.nodeName]).toEqual([
      undefined,
      undefined,
    ]);
    await cluster.client.patch(Pod, { namespace, name: 'gate-gated' }, { spec: { schedulingGates: null } });
    expect(await nodes.nodeOf('gated')).toBe('a');
  });

  test.concurrent('a pod of higher priority takes the place of a lesser one', async () => {
    const nodes = await poolWith('preempt', { a: {} });
    await cluster.client.create(PriorityClass, { metadata: { name: 'urgent' }, value: 1000 });
    await nodes.place('small', { cpu: '1' });
    await nodes.place('large', { cpu: '3', terminationGracePeriodSeconds: 600 });
    await nodes.add('vip', { cpu: '3', priorityClassName: 'urgent' });
    await until('the nomination', async () => (await nodes.get('vip')).status.nominatedNodeName === 'preempt-a');
    const victim = await until('the eviction', async () =>
      nodes.get('large').then((pod) => pod.metadata.deletionTimestamp && pod),
    );
    expect(victim).toMatchObject({
      status: { conditions: expect.arrayContaining([expect.objectContaining({ reason: 'PreemptionByScheduler' })]) },
    });
    await cluster.client.delete(Pod, { namespace, name: 'preempt-large' }, { gracePeriodSeconds: 0 });
    expect(await nodes.nodeOf('vip')).toBe('a');
    expect((await nodes.get('small')).metadata.deletionTimestamp).toBeUndefined();
  });

  test.concurrent("a claim is provisioned on its first pod's node, and later pods follow it there", async () => {
    const nodes = await poolWith('volume', { a: {}, b: {} });
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    await nodes.add('first', { volumes });
    await nodes.waitsWith('first', 'persistentvolumeclaim "data" not found');
    const spec = {
      storageClassName: 'local',
      accessModes: ['ReadWriteOnce' as const],
      resources: { requests: { storage: '1Mi' } },
    };
    await cluster.client.create(PersistentVolumeClaim, { metadata: { namespace, name: 'data' }, spec });
    const node = await nodes.nodeOf('first');
    const { volumeName: name = '' } = (await cluster.client.get(PersistentVolumeClaim, { namespace, name: 'data' }))
      .spec;
    expect(JSON.stringify((await cluster.client.get(PersistentVolume, { name })).spec.nodeAffinity)).toContain(
      `"volume-${node}"`,
    );
    expect(await nodes.place('second', { volumes })).toBe(node);
  });

  test.concurrent('a pod that needs a CSI driver stays Pending and says so', async () => {
    const nodes = await poolWith('csi', { a: {} });
    await nodes.add('pod', { volumes: [{ name: 'data', csi: { driver: 'disk.example.com' } }] });
    expect(await nodes.waitsWith('pod', 'Pinnace runs no CSI drivers')).toBe(true);
  });

  test('a successor counts the pods that its predecessor bound', async () => {
    const nodes = await poolWith('heir', { a: {} });
    await nodes.place('before', { cpu: '3' });
    await cluster.pinnace('chaos', 'kill', 'control-1/scheduler');
    await Promise.all([nodes.add('large', { cpu: '3' }), nodes.add('small', { cpu: '1' })]);
    await cluster.pinnace('chaos', 'start', 'control-1/scheduler');
    expect(await nodes.nodeOf('small')).toBe('a');
    await nodes.waitsWith('large', '1 Insufficient cpu');
  });
});

describe('a policy file', () => {
  const folder = mkdtempSync(join(tmpdir(), 'pinnace-policy-'));
  beforeAll(async () => {
    cluster = await startCluster({
      args: [
        '--timing',
        'upstream',
        `--scheduler-arg=--policy-config-file=${join(process.cwd(), 'examples/scheduler-policy.json')}`,
      ],
    });
  });
  afterAll(async () => {
    await cluster?.destroy();
    rmSync(folder, { recursive: true });
  });

  test('chooses the predicates and priorities', async () => {
    await cluster.client.create(Service, {
      metadata: { namespace, name: 'web' },
      spec: { selector: { role: 'web' }, ports: [{ port: 80 }] },
    });
    const nodes = await poolWith('policy', {
      plain: { zone: 'x' },
      fast: { zone: 'x', ssd: '' },
      retiring: { zone: 'x', ssd: '', retiring: '' },
      remote: { zone: 'y' },
    });
    const web = { labels: { role: 'web' }, cpu: '3' };
    expect([await nodes.place('one', web), await nodes.place('two', web)]).toEqual(['fast', 'plain']);
    await nodes.add('three', web);
    await nodes.waitsWith(
      'three',
      "1 node(s) didn't have the requested labels, 1 node(s) didn't match service affinity, 2 Insufficient cpu",
    );
  });

  test('with an unknown name stops the scheduler, which says what exists', async () => {
    const file = join(folder, 'policy.yaml');
    writeFileSync(file, '\uFEFFkind: Policy\r\n\r\npredicates:\r\n  - name: PodFits\r\n');
    const { code, stderr } = await attempt(PINNACE, [
      'scheduler',
      '--kubeconfig',
      cluster.kubeconfig,
      '--policy-config-file',
      file,
    ]);
    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(/unknown name "PodFits". These exist: .*PodFitsResources/),
    ]);
  });
});
