// The kubelet's dealings with the API, on simulated nodes.
import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { findCondition } from '#api/conditions';
import { Node, Pod } from '#api/kinds';
import { isPodReady } from '#api/pod-state';
import { readKubeconfig } from '#client/kubeconfig';
import { type Cluster, PINNACE, startCluster } from '../support/cluster.ts';
import { appStatus, shell, TestPods } from '../support/pods.ts';
import { until } from '../support/until.ts';

let cluster: Cluster;
let pods: TestPods;

const KUBELET_FLAGS = [
  '--register-with-taints=lab=only:PreferNoSchedule',
  '--node-labels=tier=edge',
  '--node-cpu=1500m',
];

beforeAll(async () => {
  const args = ['--without', 'scheduler,nats', ...KUBELET_FLAGS.map((flag) => `--kubelet-arg=${flag}`)];
  cluster = await startCluster({ nodes: 2, args });
  pods = new TestPods(cluster);
});
afterAll(() => cluster?.destroy());

const scripted = (script: Record<string, string>) => ({
  annotations: Object.fromEntries(
    Object.entries(script).map(([key, value]) => [`simulated.pinnace.dev/${key}`, value]),
  ),
});
const chaos = (verb: string, target: string) => cluster.pinnace('chaos', verb, target);
const node = (name = 'node-1') => cluster.client.get(Node, { name });
const nodeIs = (status: string, name?: string) =>
  until(
    `Ready to be ${status}`,
    async () => findCondition((await node(name)).status.conditions, 'Ready')?.status === status,
  );

describe.concurrent('on healthy nodes', () => {
  test('a node registers with its labels, taints and budget, and says that it is simulated', async () => {
    const { metadata, spec, status } = await node();
    expect(metadata.labels).toMatchObject({
      tier: 'edge',
      'kubernetes.io/hostname': 'node-1',
      'pinnace.dev/simulated': 'true',
    });
    expect(spec.taints).toContainEqual({ key: 'lab', value: 'only', effect: 'PreferNoSchedule' });
    expect(status).toMatchObject({
      allocatable: { cpu: '1500m' },
      nodeInfo: { containerRuntimeVersion: 'simulated://1' },
    });
  });

  test('annotations script a simulated container, also while it runs', async () => {
    const { metadata } = await pods.create('puppet', { restartPolicy: 'Never' }, scripted({ ready: 'false' }));
    expect(isPodReady(await pods.when('puppet', (pod) => appStatus(pod)?.started))).toBe(false);
    await cluster.client.patch(Pod, metadata, { metadata: scripted({ ready: 'true', cpu: '250m', memory: '64Mi' }) });
    await pods.when('puppet', isPodReady);
    await until('its usage', async () => /puppet +25[01]m +64Mi/.test(await cluster.kubectl('top', 'pod', 'puppet')));
    await cluster.client.patch(Pod, metadata, { metadata: scripted({ 'exit-code.app': '4' }) });
    const ended = await pods.when('puppet', ({ status }) => status.phase === 'Failed');
    expect(appStatus(ended)?.state?.terminated?.exitCode).toBe(4);
  });

  test('a pod that does not fit is rejected without starting', async () => {
    await pods.create('huge', { containers: [shell('', { resources: { requests: { cpu: '2' } } })] });
    const pod = await pods.when('huge', ({ status }) => status.phase === 'Failed');
    expect([pod.status.reason, appStatus(pod)?.containerID]).toEqual(['OutOfcpu', undefined]);
  });

  test('a resize that the node has no room for waits, and goes ahead once there is room', async () => {
    const asking = (memory: string) => ({
      nodeName: 'node-2',
      containers: [shell('', { resources: { requests: { memory } } })],
    });
    const [{ metadata }] = await Promise.all([
      pods.ready('growing', asking('1Gi')),
      pods.ready('in-the-way', asking('2Gi')),
    ]);
    const pendingFor = (pod: Pod) => findCondition(pod.status.conditions, 'PodResizePending')?.reason;
    const resize = (memory: string) =>
      cluster.client.patch(Pod, metadata, { spec: asking(memory) }, { type: 'strategic', subresource: 'resize' });
    await resize('5Gi');
    await pods.when('growing', (pod) => pendingFor(pod) === 'Infeasible');
    await resize('3Gi');
    expect(appStatus(await pods.when('growing', (pod) => pendingFor(pod) === 'Deferred'))?.allocatedResources).toEqual({
      memory: '1Gi',
    });
    await pods.remove('in-the-way');
    const grown = await pods.when('growing', (pod) => appStatus(pod)?.resources?.requests?.['memory'] === '3Gi');
    expect([pendingFor(grown), appStatus(grown)?.restartCount]).toEqual([undefined, 0]);
  });

  test('a deleted pod shows how it ended to whoever holds it with a finalizer', async () => {
    const metadata = { finalizers: ['example.com/hold'], ...scripted({ 'stop-after': '1h' }) };
    const created = await pods.ready('held', { terminationGracePeriodSeconds: 1 }, metadata);
    await cluster.client.delete(Pod, created.metadata);
    const pod = await pods.when('held', ({ metadata }) => metadata.deletionGracePeriodSeconds === 0);
    expect([pod.status.phase, appStatus(pod)?.state?.terminated?.exitCode]).toEqual(['Failed', 137]);
  });
});

test('with --register-node=false a kubelet waits for its Node, and then fills it in', async ({ onTestFinished }) => {
  await chaos('kill', 'node-2/kubelet');
  await cluster.client.delete(Node, { name: 'node-2' });
  const credentials = join(cluster.dir, 'hosts/node-2/pki/nodes');
  const caFile = join(cluster.dir, 'ca.pem');
  writeFileSync(caFile, readKubeconfig(cluster.kubeconfig).ca!);
  const kubelet = spawn(PINNACE, [
    'kubelet',
    '--register-node=false',
    '--runtime=simulated',
    '--simulated-nodes=node-2',
    '--port=0',
    `--simulated-credentials-dir=${credentials}`,
    `--client-ca-file=${caFile}`,
    `--apiservers=${(await cluster.status()).apiservers.join(',')}`,
  ]);
  onTestFinished(() => void kubelet.kill());
  let log = '';
  kubelet.stdout.on('data', (text) => (log += text));
  await until('the kubelet to wait', () => log.includes('waiting for somebody to create it'));
  await cluster.client.create(Node, { metadata: { name: 'node-2' }, spec: {} });
  await nodeIs('True', 'node-2');
});
