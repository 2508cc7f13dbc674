// The main job, as a user does it: bin/pinnace and kubectl. Each test goes on from the one before.
import { spawn } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import type { Pod } from '#api/types';
import { ClusterFolder } from '#lab/cluster/folder';
import { type Cluster, startCluster } from '../support/cluster.ts';
import { loadedImageArchive, runLoadedImage } from '../support/images.ts';
import { fetchText, machineState } from '../support/machine.ts';
import { until } from '../support/until.ts';

const NODES = ['node-1', 'node-2', 'node-3'];

let cluster: Cluster;
let before: Record<string, unknown>;

beforeAll(async () => {
  before = await machineState('none');
  cluster = await startCluster({ runtime: 'containerd', nodes: 3 });
});
afterAll(() => cluster?.destroy());

const json = async (...args: string[]) => JSON.parse(await cluster.kubectl('get', ...args, '-o', 'json'));
const namesOf = (pods: Pod[]) => pods.map((pod) => pod.metadata.name).sort();
const inPod = (pod: Pod, script: string) => cluster.kubectl('exec', pod.metadata.name, '--', 'sh', '-c', script);
const nodePortOn = async (node: string) =>
  `http://${(await cluster.status()).hosts.find(({ name }) => name === node)!.address}:30080`;

function readyPods(count: number, nodes = NODES): Promise<Pod[]> {
  return until(`${count} Ready pods on ${nodes.join(', ')}`, async () => {
    const { body } = await cluster.request<{ items: Pod[] }>(
      'GET',
      '/api/v1/namespaces/default/pods?labelSelector=app=hello',
    );
    const ready = body.items.filter(
      ({ metadata, spec, status }) =>
        !metadata.deletionTimestamp &&
        nodes.includes(spec.nodeName!) &&
        status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True'),
    );
    return ready.length === count && ready;
  });
}

async function answers(url: string, count: number): Promise<string[]> {
  const bodies: string[] = [];
  while (bodies.length < count) bodies.push(await fetchText(url));
  return bodies;
}

const untilServedBy = (url: string, pods: Pod[]) =>
  until(`${url} to lead to every pod`, async () => {
    expect((await answers(url, pods.length)).sort()).toEqual(namesOf(pods));
    return true;
  });

test('up returns with every node Ready', async () => {
  expect(await cluster.kubectl('get', 'nodes', '--no-headers')).toMatch(/^(node-\d +Ready .*\n){3}$/);
});

test('a Deployment runs real containers on every node, and each pod reaches the others', async () => {
  await cluster.kubectl('apply', '-f', 'examples/hello.yaml');
  await cluster.kubectl('rollout', 'status', 'deployment/hello', '--timeout=50s');
  const pods = await readyPods(3);
  expect(pods.map(({ spec }) => spec.nodeName).sort()).toEqual(NODES);
  expect(new Set(pods.map(({ status }) => status.podIP)).size).toBe(3);
  const script = pods.map(({ status }) => `wget -qO- http://${status.podIP}:8080`).join('; ');
  for (const pod of pods) expect((await inPod(pod, script)).trim().split('\n').sort()).toEqual(namesOf(pods));
});

test('get -w, describe, logs, scale, delete and create namespace work', async () => {
  const [{ metadata }] = await readyPods(3);
  const watch = spawn(cluster.kubectlPath, ['get', 'pods', '-w'], { env: cluster.env });
  onTestFinished(() => void watch.kill());
  let watched = '';
  watch.stdout.on('data', (chunk) => (watched += chunk));
  await until('kubectl to list the pods', () => watched.includes(metadata.name));
  expect(await cluster.kubectl('describe', 'pod', metadata.name)).toMatch(/Status: +Running[^]*Scheduled/);
  expect(await cluster.kubectl('logs', metadata.name)).toBe(`${metadata.name} listens on port 8080\n`);
  expect(await cluster.kubectl('create', 'namespace', 'kept')).toBe('namespace/kept created\n');
  await cluster.kubectl('scale', 'deployment', 'hello', '--replicas=4');
  await readyPods(4);
  await cluster.kubectl('scale', 'deployment', 'hello', '--replicas=3');
  const [doomed] = await readyPods(3);
  await cluster.kubectl('delete', 'pod', doomed.metadata.name);
  expect(namesOf(await readyPods(3))).not.toContain(doomed.metadata.name);
  await until('kubectl to show the deletion', () => new RegExp(`${doomed.metadata.name} .*Terminating`).test(watched));
});

test('the NodePort and the ClusterIP go round the pods in exact turn', async () => {
  const pods = await readyPods(3);
  const url = await nodePortOn('node-1');
  await untilServedBy(url, pods);
  const turns = await answers(url, 12);
  expect(turns.slice(3)).toEqual(turns.slice(0, 9));
  expect(turns.slice(0, 3).sort()).toEqual(namesOf(pods));

  await untilServedBy(await nodePortOn(pods[0].spec.nodeName!), pods);
  const inside = (await inPod(pods[0], 'for i in 1 2 3 4 5 6; do wget -qO- http://hello; done')).trim().split('\n');
  expect(inside.slice(3)).toEqual(inside.slice(0, 3));
  expect(inside.slice(3).sort()).toEqual(namesOf(pods));
});

test('with session affinity a client keeps one pod', async () => {
  const url = await nodePortOn('node-1');
  await cluster.kubectl('patch', 'service', 'hello', '-p', '{"spec": {"sessionAffinity": "ClientIP"}}');
  await until('the proxy to take up the change', async () => new Set(await answers(url, 3)).size === 1);
  expect(new Set(await answers(url, 9)).size).toBe(1);
  await cluster.kubectl('patch', 'service', 'hello', '-p', '{"spec": {"sessionAffinity": "None"}}');
});

test("a killed node's pods move while the Service keeps answering, and `why` tells the story", async () => {
  const old = await readyPods(3);
  const victim = old.map(({ spec }) => spec.nodeName!).find((name) => name !== 'node-1')!;
  const url = await nodePortOn('node-1');
  await cluster.pinnace('chaos', 'kill', victim);

  const survivors = NODES.filter((name) => name !== victim);
  let pods: Pod[] | undefined;
  const moved = readyPods(3, survivors).then((found) => (pods = found));
  while (!pods) expect(await Promise.race([fetchText(url), moved.then(() => 'hello-')])).toMatch(/^hello-/);
  await untilServedBy(url, pods);
  expect((await cluster.status()).faults).toEqual([`kill ${victim}`]);

  const replacement = namesOf(pods).find((name) => !namesOf(old).includes(name));
  const links = ['fault', 'node-lease-expired', 'pod-evicted', 'pod-created', 'pod-bound', 'container-started'];
  await until('the whole chain to be recorded', async () => {
    const chain: { what: string }[] = JSON.parse(await cluster.pinnace('why', `pod/${replacement}`, '-o', 'json'));
    expect(chain.map(({ what }) => what)).toEqual(
      expect.arrayContaining([...links, 'endpoints-changed', 'proxy-updated']),
    );
    return chain[0].what === 'fault';
  });

  await cluster.pinnace('chaos', 'start', victim);
  await cluster.kubectl('wait', '--for=condition=Ready', `node/${victim}`, '--timeout=50s');
  await untilServedBy(await nodePortOn(victim), pods);
});

test('a loaded image reaches present and future nodes, and a node has its own budget', async () => {
  const archive = join(cluster.dir, 'loaded.tar');
  writeFileSync(archive, await loadedImageArchive());
  await expect(cluster.pinnace('image', 'load', 'examples/hello.yaml')).rejects.toThrow(
    'cannot load examples/hello.yaml',
  );
  await cluster.pinnace('image', 'load', archive);
  await cluster.pinnace('node', 'add', '--memory', '1Gi');

  for (const node of ['node-1', 'node-4']) await runLoadedImage(cluster.kubectl, node);
  const limit = 'cd /sys/fs/cgroup; cat memory.max 2>/dev/null || cat memory/memory.limit_in_bytes';
  expect(await cluster.pinnace('node', 'exec', 'node-4', '--', 'sh', '-c', `hostname; ${limit}`)).toBe(
    `node-4\n${2 ** 30}\n`,
  );
  // Or a burst of pods would starve the kubelet.
  const inRuntime = 'cd /sys/fs/cgroup; cat runtime/cgroup.procs 2>/dev/null || cat cpu/runtime/cgroup.procs';
  const names = await cluster.pinnace(
    'node',
    'exec',
    'node-4',
    '--',
    'sh',
    '-c',
    `for pid in $(${inRuntime}); do cat /proc/$pid/comm || :; done`,
  );
  expect(names.split('\n')).toContain('containerd');
  expect(names.split('\n')).not.toContain('node');
  await cluster.pinnace('node', 'remove', 'node-4');
  expect((await json('nodes')).items).toHaveLength(3);
});

test("a node sees neither the cluster's keys nor its supervisor", async () => {
  const script = `cd ${cluster.dir}; cat kubeconfig; find pki supervisor hosts -mindepth 1`;
  expect(await cluster.pinnace('node', 'exec', 'node-1', '--', 'sh', '-c', script)).toBe('');
});

test('down and up keep every object, and the app comes back', async () => {
  const uids = async () =>
    (await json('namespaces,nodes,deployments,replicasets,services,serviceaccounts', '-A')).items.map(
      ({ metadata }: Pod) => metadata.uid,
    );
  const kept = await uids();
  await cluster.pinnace('down');
  expect(await machineState(new ClusterFolder(cluster.dir).id)).toEqual(before);
  await cluster.pinnace('up');
  expect(await uids()).toEqual(kept);
  const url = await nodePortOn('node-3');
  await until('the app to answer', async () => new Set(await answers(url, 3)).size === 3);
});

test('destroy leaves no process, mount, link, rule, cgroup or file', async () => {
  const { id } = new ClusterFolder(cluster.dir);
  const during = await machineState(id);
  for (const kind of ['processes', 'links', 'rules', 'cgroups']) expect(during[kind]).not.toEqual(before[kind]);
  await cluster.pinnace('destroy');
  expect(await machineState(id)).toEqual(before);
  expect(existsSync(join(cluster.dir, 'hosts'))).toBe(false);
});
