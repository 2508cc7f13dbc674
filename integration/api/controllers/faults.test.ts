// The tests here share the cluster's nodes and processes, so they run one after another.
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { conditionHolds, findCondition } from '#api/conditions';
import {
  Deployment,
  EndpointSlice,
  Job,
  Namespace,
  Node,
  Pod,
  PodDisruptionBudget,
  ReplicaSet,
  Service,
  StatefulSet,
} from '#api/kinds';
import { controllerOf, isDeleting } from '#api/meta';
import { isPodActive, isPodFinished, isPodReady } from '#api/pod-state';
import { type Cluster, startCluster } from '../../support/cluster.ts';
import { until } from '../../support/until.ts';
import { EXIT_AFTER, EXIT_CODE, isServing, nameOf, podsOf, Scene, template } from '../../support/scene.ts';

const NODES = ['node-1', 'node-2', 'node-3'];
const MANAGER = 'control-1/controller-manager';

let cluster: Cluster;
let scene: Scene;
const ending = new AbortController();

const chaos = (verb: string, ...targets: string[]) =>
  Promise.all(targets.map((target) => cluster.pinnace('chaos', verb, target)));
const readiness = ({ status }: Node) => findCondition(status.conditions, 'Ready')?.status;
const untilHealthy = () =>
  Promise.all(NODES.map((name) => scene.until(Node, name, (node) => readiness(node) === 'True' && !node.spec.taints)));
const servingOn = async (count: number, test: (nodeName?: string) => boolean) =>
  until(
    `${count} pods serving on ${String(test)}`,
    async () => (await scene.list(Pod)).filter((pod) => isServing(pod) && test(pod.spec.nodeName)).length === count,
  );
const readyEndpoints = async () =>
  (await scene.list(EndpointSlice)).flatMap(({ endpoints }) => endpoints.filter(({ conditions }) => conditions?.ready));

/** Three pods, one on each node, behind a Service. */
async function deployWeb(spec = {}): Promise<Pod[]> {
  const labelSelector = { matchLabels: { app: 'web' } };
  const topologySpreadConstraints = [
    {
      maxSkew: 1,
      topologyKey: 'kubernetes.io/hostname',
      whenUnsatisfiable: 'DoNotSchedule' as const,
      nodeTaintsPolicy: 'Honor' as const,
      labelSelector,
    },
  ];
  await scene.create(Service, 'web', { spec: { selector: { app: 'web' }, ports: [{ port: 80 }] } });
  await scene.create(Deployment, 'web', {
    spec: { replicas: 3, ...podsOf('web', { topologySpreadConstraints, ...spec }) },
  });
  await until('three endpoints', async () => (await readyEndpoints()).length === 3);
  return scene.untilPods(3);
}

beforeAll(async () => {
  // A restarted process must inherit its Lease, since no test would live to see this one run out.
  const args = ['controller-manager', 'scheduler'].map((name) => `--${name}-arg=--leader-elect-lease-duration=1h`);
  cluster = await startCluster({
    nodes: 3,
    args: [...args, '--controller-manager-arg=--terminated-pod-gc-threshold=40'],
  });
  scene = await Scene.open(cluster);
});
afterEach(async () => {
  await untilHealthy();
  await scene.delete(Namespace, scene.namespace);
  await scene.untilGone(Namespace, scene.namespace);
  scene = await Scene.open(cluster);
});
afterAll(async () => {
  ending.abort();
  await cluster?.destroy();
});

test('nodes get pod ranges that do not overlap', async () => {
  const nodes = await Promise.all(NODES.map((name) => scene.until(Node, name, ({ spec }) => spec.podCIDR)));
  expect(nodes.map(({ spec }) => spec.podCIDR).sort()).toEqual(['10.244.0.0/24', '10.244.1.0/24', '10.244.2.0/24']);
});

test('the pods of two killed nodes of three move to the last one', async () => {
  await deployWeb();
  await chaos('kill', 'node-2', 'node-3');
  await scene.untilPods(3, (pod) => isServing(pod) && pod.spec.nodeName === 'node-1');
  await until(
    'the endpoints to follow',
    async () => (await readyEndpoints()).map(({ nodeName }) => nodeName).join() === 'node-1,node-1,node-1',
  );
  expect(readiness((await scene.find(Node, 'node-2'))!)).toBe('Unknown');
  await chaos('start', 'node-2', 'node-3');
});

test("a StatefulSet's pod waits on a frozen node, and moves once the node is known to be off", async () => {
  await scene.create(StatefulSet, 'db', { spec: podsOf('db') });
  const [pod] = await scene.untilPods(1);
  const node = pod!.spec.nodeName!;
  await chaos('pause', node);
  await scene.until(Pod, 'db-0', isDeleting);
  // By the time that another workload has come up, the controllers have had their chance to go wrong.
  await scene.create(Deployment, 'later', { spec: podsOf('later') });
  await servingOn(1, (name) => name !== node);
  expect((await scene.find(Pod, 'db-0'))!.metadata.uid).toBe(pod!.metadata.uid);

  await chaos('kill', node);
  await scene.until(Pod, 'db-0', (each) => isServing(each) && each.spec.nodeName !== node);
  await chaos('start', node);
});

test('a toleration keeps pods on a frozen node, and a new controller-manager finishes taking them out of service', async () => {
  const before = await deployWeb({
    tolerations: [{ key: 'node.kubernetes.io/unreachable', operator: 'Exists', effect: 'NoExecute' }],
  });
  await chaos('kill', MANAGER);
  await chaos('pause', 'node-2');
  // This is how far the last controller-manager got.
  await cluster.client.patch(
    Node,
    { name: 'node-2' },
    { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } },
    { type: 'strategic', subresource: 'status' },
  );
  await chaos('start', MANAGER);
  await until('two endpoints', async () => (await readyEndpoints()).length === 2);
  await chaos('resume', 'node-2');
  await until('three endpoints', async () => (await readyEndpoints()).length === 3);
  expect((await scene.untilPods(3)).map(nameOf)).toEqual(before.map(nameOf));
});

test('nothing is evicted and endpoints stay while every node is silent, or after the apiserver has stood still', async () => {
  const before = await deployWeb();
  const pods = await scene.follow(Pod, ending.signal);
  const disturbed = new Set<string>();
  const stop = pods.onChange((now, earlier) => {
    if (!now || !isServing(now)) disturbed.add(nameOf((now ?? earlier)!));
  });

  // By signal, because three commands could be so far apart that the last node is a witness against the first.
  const kubelets = (await cluster.status()).processes.filter(({ name }) => name === 'kubelet');
  for (const { pid } of kubelets) process.kill(pid!, 'SIGSTOP');
  for (const name of NODES) await scene.until(Node, name, (node) => readiness(node) === 'Unknown');
  expect(await readyEndpoints()).toHaveLength(3);
  for (const { pid } of kubelets) process.kill(pid!, 'SIGCONT');
  await untilHealthy();

  await chaos('pause', 'control-1/apiserver');
  // The fault itself: twice a node's lease.
  await sleep(4000);
  await chaos('resume', 'control-1/apiserver');
  await scene.patch(Deployment, 'web', { spec: { minReadySeconds: 1 } });
  await scene.until(Deployment, 'web', ({ status }) => status.observedGeneration === 2);
  await untilHealthy();
  stop();
  expect([...disturbed]).toEqual([]);
  expect((await scene.list(Pod)).map(nameOf)).toEqual(before.map(nameOf));
});

test('a NoExecute taint evicts pods when their toleration ends, and a drain respects a budget', async () => {
  const tolerations = (tolerationSeconds?: number) => [
    { key: 'repair', operator: 'Exists' as const, effect: 'NoExecute' as const, tolerationSeconds },
  ];
  await scene.create(Pod, 'brief', template('a', { nodeName: 'node-1', tolerations: tolerations(1) }));
  await scene.create(Pod, 'patient', template('b', { nodeName: 'node-1', tolerations: tolerations() }));
  await scene.kubectl('taint', 'node', 'node-1', 'repair:NoExecute');
  expect((await scene.untilPods(1)).map(nameOf)).toEqual(['patient']);
  await scene.kubectl('taint', 'node', 'node-1', 'repair-');
  await scene.delete(Pod, 'patient');
  await scene.untilPods(0);

  await deployWeb();
  await scene.create(PodDisruptionBudget, 'web', {
    spec: { minAvailable: 2, selector: { matchLabels: { app: 'web' } } },
  });
  await scene.until(PodDisruptionBudget, 'web', ({ status }) => status.disruptionsAllowed === 1);
  await scene.kubectl('drain', 'node-1');
  await servingOn(3, (name) => name !== 'node-1');
  await scene.kubectl('uncordon', 'node-1');
});

test('the pods of a deleted node go, and so do finished pods beyond the threshold', async () => {
  await scene.create(Node, 'imaginary');
  await scene.create(Pod, 'stranded', template('a', { nodeName: 'imaginary' }));
  await scene.until(Node, 'imaginary', ({ spec }) => spec.podCIDR);
  await scene.delete(Node, 'imaginary');
  await scene.untilPods(0);

  const done = template('done', { restartPolicy: 'Never' }, { [EXIT_CODE]: '0' });
  await Promise.all(Array.from({ length: 43 }, (_, at) => scene.create(Pod, `done-${at}`, done)));
  expect(await scene.untilPods(40, isPodFinished)).toHaveLength(40);
});

test("a Job's finished pod that is deleted while no controller runs is counted once and not run again", async () => {
  await scene.create(Job, 'work', { spec: { template: template('work', { restartPolicy: 'Never' }) } });
  const [pod] = await scene.untilPods(1);
  await chaos('kill', MANAGER);
  await scene.annotate(nameOf(pod!), { [EXIT_CODE]: '0' });
  await scene.untilPods(1, isPodFinished);
  await scene.delete(Pod, nameOf(pod!));
  await chaos('start', MANAGER);
  const { status } = await scene.until(Job, 'work', (job) => conditionHolds(job.status.conditions, 'Complete'));
  expect([status.succeeded, status.failed]).toEqual([1, undefined]);
  await scene.untilPods(0);
});

test(
  'killing the controller-manager and the scheduler at random leaves no duplicate, orphan or miscount',
  { timeout: 180_000 },
  async () => {
    const pods = await scene.follow(Pod, ending.signal);
    const jobPods = new Map<string, Pod>();
    let mostWebPods = 0;
    pods.onChange((pod) => {
      if (pod?.metadata.labels?.['app'] === 'work') jobPods.set(pod.metadata.uid, pod);
      mostWebPods = Math.max(
        mostWebPods,
        pods.list().filter((each) => each.metadata.labels?.['app'] === 'web' && isPodActive(each)).length,
      );
    });
    await scene.create(Deployment, 'web', {
      spec: { replicas: 12, strategy: { rollingUpdate: { maxSurge: 2, maxUnavailable: 1 } }, ...podsOf('web') },
    });

    const kills = fc.sample(
      fc.tuple(fc.constantFrom('controller-manager', 'controller-manager', 'scheduler'), fc.nat({ max: 30 })),
      6,
    );
    for (const [round, [name, changes]] of kills.entries()) {
      const { pid } = await until(`${name} to run`, async () =>
        (await cluster.status()).processes.find((each) => each.name === name && each.state === 'running'),
      );
      let left = Infinity;
      const stop = pods.onChange(() => {
        if (left-- === 0) process.kill(pid!, 'SIGKILL');
      });
      left = changes;
      const work = template('work', { restartPolicy: 'Never' }, { [EXIT_AFTER]: '10ms' });
      await scene.create(Job, `work-${round}`, {
        spec: { completions: 6, parallelism: 3, completionMode: round % 2 ? 'Indexed' : 'NonIndexed', template: work },
      });
      await scene.patch(Deployment, 'web', {
        spec: { template: { metadata: { annotations: { round: String(round) } } } },
      });
      await until('the kill', () => left < 0);
      stop();
      // The supervisor would wait longer after each crash.
      await chaos('kill', `control-1/${name}`);
      await chaos('start', `control-1/${name}`);
      await scene.until(
        Deployment,
        'web',
        ({ metadata, status }) =>
          status.observedGeneration === metadata.generation && status.updatedReplicas === 12 && status.replicas === 12,
      );
    }

    for (const round of kills.keys()) {
      const { status } = await scene.until(Job, `work-${round}`, (job) =>
        conditionHolds(job.status.conditions, 'Complete'),
      );
      expect([status.succeeded, status.failed]).toEqual([6, undefined]);
    }
    const web = await scene.untilPods(12, isPodReady, 'app=web');
    expect(new Set(web.map((pod) => controllerOf(pod)?.name)).size).toBe(1);
    expect((await scene.list(ReplicaSet)).length).toBeLessThanOrEqual(kills.length + 1);
    expect([jobPods.size, mostWebPods <= 14]).toEqual([6 * kills.length, true]);
  },
);
