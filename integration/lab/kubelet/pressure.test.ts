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
  '--eviction-hard=memory.available<3496Mi',
  '--eviction-pressure-transition-period=4s',
];

beforeAll(async () => {
  const args = [...NODES_ONLY, '--timing', 'upstream', ...KUBELET_FLAGS.map((flag) => `--kubelet-arg=${flag}`)];
  cluster = await startCluster({ nodes: 1, runtime: 'containerd', args });
  pods = new TestPods(cluster);
});
afterAll(() => cluster?.destroy());

test("a node that nears its own budget, not the machine's, evicts the greediest pod and then recovers", async () => {
  const node = () => cluster.client.get(Node, { name: 'node-1' });
  const isPressed = async () => conditionHolds((await node()).status.conditions, 'MemoryPressure');
  expect((await node()).status.capacity?.['memory']).toBe('4Gi');
  await pods.ready('modest');
  await pods.create('greedy', { containers: [shell(`dd if=/dev/zero bs=700M count=1 | sleep 3600 & ${IDLE}`)] });
  await until('pressure', isPressed);
  const { status } = await pods.when('greedy', (pod) => pod.status.phase === 'Failed');
  expect(status).toMatchObject({ reason: 'Evicted', message: expect.stringContaining('low on resource: memory') });
  await until('relief', async () => !(await isPressed()));
  expect(isPodReady((await pods.find('modest'))!)).toBe(true);
});
