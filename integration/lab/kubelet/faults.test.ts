// A real node and three apiservers, when one of them is frozen or behind.
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { findCondition } from '#api/conditions';
import { Endpoints, Lease, Node, Pod } from '#api/kinds';
import { isPodReady } from '#api/pod-state';
import { Client } from '#client/client';
import { type Cluster, startCluster } from '../../support/cluster.ts';
import { appStatus, IDLE, shell, TestPods } from '../../support/pods.ts';
import { until } from '../../support/until.ts';

const patient = { namespace: 'default', name: 'patient' };

let cluster: Cluster;
let pods: TestPods;
/** A client of each apiserver alone. */
let members: Client[];

/** Leaves its name in a folder that its node empties when it boots. */
const signingIn = (name: string) => ({
  volumes: [{ name: 'marks', hostPath: { path: '/run/marks', type: 'DirectoryOrCreate' as const } }],
  containers: [shell(`touch /marks/${name}; ${IDLE}`, { volumeMounts: [{ name: 'marks', mountPath: '/marks' }] })],
});

beforeAll(async () => {
  const args = ['--control-planes=3', '--without=scheduler,kube-proxy,nats'];
  cluster = await startCluster({ nodes: 2, runtime: 'containerd', args });
  pods = new TestPods(cluster);
  members = (await cluster.status()).apiservers.map((address) => new Client(cluster.client.connection.onlyTo(address)));
  await pods.ready('patient', signingIn('patient'), { labels: { app: 'patient' } });
});
afterEach(() => cluster.pinnace('chaos', 'heal').then(() => {}));
afterAll(async () => {
  for (const member of members ?? []) member.close();
  await cluster?.destroy();
});

const chaos = (verb: string, target: string) => cluster.pinnace('chaos', verb, target);
const readiness = async () =>
  findCondition((await cluster.client.get(Node, { name: 'node-1' })).status.conditions, 'Ready');
const nodeIs = (status: string) => until(`Ready to be ${status}`, async () => (await readiness())?.status === status);

test('a node that was frozen past its lease makes its pods ready again, and they are back in the endpoints', async () => {
  await cluster.kubectl('expose', 'pod', 'patient', '--port', '80');
  const isServing = async () => (await cluster.client.find(Endpoints, patient))?.subsets?.[0]?.addresses !== undefined;
  await until('an endpoint', isServing);
  await chaos('pause', 'node-1');
  await nodeIs('Unknown');
  await until('no endpoint', async () => !(await isServing()));
  await chaos('resume', 'node-1');
  await nodeIs('True');
  await until('the endpoint again', isServing);
  expect(appStatus(await pods.when('patient', isPodReady))?.restartCount).toBe(0);
});

test('whichever apiserver is frozen, the kubelet renews its lease through another, and its node stays Ready', async () => {
  const { lastTransitionTime } = (await readiness())!;
  for (const index of [0, 1, 2]) {
    await chaos('pause', `control-${index + 1}/apiserver`);
    const pausedAtMs = Date.now();
    await until('a renewal', async () => {
      const { spec } = await members[(index + 1) % 3]!.get(Lease, { namespace: 'kube-node-lease', name: 'node-1' });
      return Date.parse(spec.renewTime ?? '') > pausedAtMs;
    });
    await chaos('resume', `control-${index + 1}/apiserver`);
  }
  expect(await readiness()).toMatchObject({ status: 'True', lastTransitionTime });
});

test('a kubelet that starts against an apiserver that missed a deletion does not run the pod', async () => {
  const { metadata } = await pods.ready('moved', signingIn('moved'));
  await chaos('kill', 'node-1');
  await chaos('pause', 'control-1/apiserver');
  await members[1]!.delete(Pod, metadata, { gracePeriodSeconds: 0 });
  await Promise.all([2, 3].map((number) => chaos('kill', `control-${number}/apiserver`)));
  await chaos('start', 'node-1');
  await chaos('resume', 'control-1/apiserver');
  await pods.ready('witness', signingIn('witness'));
  await until('the others to run', () => pods.onNode('ls /run/marks/patient /run/marks/witness'));
  expect(await pods.onNode('ls /run/marks')).toBe('patient\nwitness\n');
});
