import { afterAll, beforeAll, expect, test } from 'vitest';
import { conditionHolds } from '#api/conditions';
import { Node } from '#api/kinds';
import { isPodReady } from '#api/pod-state';
import { type Cluster, startCluster } from '../../support/cluster.ts';
import { IDLE, NODES_ONLY, shell, TestPods } from '../../support/pods.ts';
import { until } from '../../support/until.ts';

let cluster: Cluster;
let pods: TestPods;

/** The node is short of memory once it uses 600Mi of its 4Gi. */
const KUBELET_FLAGS = [
  '--housekeeping-interval=200ms',
  '--eviction-hard=memory.available<3496Mi,nodefs.available<32Mi',
  '--eviction-pressure-transition-period=4s',
];

beforeAll(async () => {
  const args = [...NODES_ONLY, '--timing', 'upstream', ...KUBELET_FLAGS.map((flag) => `--kubelet-arg=${flag}`)];
  cluster = await startCluster({ nodes: 1, runtime: 'containerd', args });
  pods = new TestPods(cluster);
});
afterAll(() => cluster?.destroy());

const node = () => cluster.client.get(Node, { name: 'node-1' });
const has = async (condition: string) => conditionHolds((await node()).status.conditions, condition);

test("a node that nears its own budget, not the machine's, evicts the greediest pod and then recovers", async () => {
  const isPressed = () => has('MemoryPressure');
  expect((await node()).status.capacity?.['memory']).toBe('4Gi');
  await pods.ready('modest');
  await pods.create('greedy', { containers: [shell(`dd if=/dev/zero bs=700M count=1 | sleep 3600 & ${IDLE}`)] });
  await until('pressure', isPressed);
  const { status } = await pods.when('greedy', (pod) => pod.status.phase === 'Failed');
  expect(status).toMatchObject({ reason: 'Evicted', message: expect.stringContaining('low on resource: memory') });
  await until('relief', async () => !(await isPressed()));
  expect(isPodReady((await pods.find('modest'))!)).toBe(true);
});

test('a node whose disk fills evicts the pod that fills it', async () => {
  await Promise.all([pods.remove('modest'), pods.remove('greedy')]);
  await cluster.pinnace('chaos', 'kill', 'node-1/kubelet');
  await pods.onNode('mount -t tmpfs -o size=64m small-disk /run/pinnace/kubelet');
  await cluster.pinnace('chaos', 'start', 'node-1/kubelet');
  await pods.create('filler', {
    volumes: [{ name: 'work', emptyDir: {} }],
    containers: [
      shell(`head -c 40000000 /dev/zero >/work/big; ${IDLE}`, { volumeMounts: [{ name: 'work', mountPath: '/work' }] }),
    ],
  });
  await until('pressure', () => has('DiskPressure'));
  const { status } = await pods.when('filler', (pod) => pod.status.phase === 'Failed');
  expect(status).toMatchObject({ reason: 'Evicted', message: expect.stringContaining('ephemeral-storage') });
});
