// One lab serves the whole file, and the tests build on each other in order.
import { statSync } from 'node:fs';
import { get } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Node, Pod } from '#api/types';
import { HELLO_IMAGE } from '#lab/images/builtin';
import { until } from '../support/until.ts';
import { type ComposeLab, composeLab } from './compose-lab.ts';

const NODES = ['node-1', 'node-2', 'node-3'];
const CONTROL_PLANE = ['etcd', 'nats', 'apiserver', 'scheduler', 'controller-manager'];
const BUILD_LIMIT_MS = 900_000;
const FAULT_LIMIT_MS = 240_000;
const RECOVERY_LIMIT_MS = 90_000;

let lab: ComposeLab;
beforeAll(async () => {
  lab = await composeLab();
  await lab.up();
}, BUILD_LIMIT_MS);
afterAll(() => lab.destroy());

const list = async <T>(...args: string[]): Promise<T[]> =>
  JSON.parse(await lab.kubectl('get', ...args, '-ojson')).items;
const isReady = ({ status }: Pod | Node) =>
  status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
const names = (pods: Pod[]) => pods.map(({ metadata }) => metadata.name).sort();
const nodesOf = (pods: Pod[]) => pods.map(({ spec }) => spec?.nodeName).sort();
const lines = (output: string) => output.trim().split('\n');

const readyPods = async () =>
  (await list<Pod>('pods', '-l', 'app=hello')).filter((pod) => isReady(pod) && !pod.metadata.deletionTimestamp);

/** On a new connection, through the published port. */
const askApp = () =>
  new Promise<string>((resolve, reject) => {
    get(lab.appUrl, { agent: false, signal: AbortSignal.timeout(5000) }, (response) => {
      text(response).then((body) => resolve(body.trim()), reject);
    }).on('error', reject);
  });

async function answers(count: number) {
  const heard: string[] = [];
  while (heard.length < count) heard.push(await askApp());
  return heard;
}

/** Waits until `count` pods are Ready and all of them answer through the Service. */
const untilServing = (count: number) =>
  until(
    `${count} pods to serve`,
    async () => {
      const pods = await readyPods();
      expect(pods).toHaveLength(count);
      expect((await answers(count)).sort()).toEqual(names(pods));
      return pods;
    },
    RECOVERY_LIMIT_MS,
  );

const untilNodesReady = () =>
  until(
    'every node to take pods',
    async () => (await list<Node>('nodes')).filter((node) => isReady(node) && !node.spec?.taints?.length).length === 3,
    RECOVERY_LIMIT_MS,
  );

/** Runs a script in a new pod on a node, and gives the lines that it printed. */
async function inPod(name: string, nodeName: string, script: string) {
  const overrides = `--overrides=${JSON.stringify({ spec: { nodeName } })}`;
  await lab.kubectl('run', name, `--image=${HELLO_IMAGE}`, '--restart=Never', overrides, '--', 'sh', '-ec', script);
  await lab.kubectl('wait', `pod/${name}`, '--for=jsonpath={.status.phase}=Succeeded', '--timeout=45s');
  const output = await lab.kubectl('logs', name);
  await lab.kubectl('delete', 'pod', name);
  return lines(output);
}

test('the sample app runs on all three nodes, and its pods reach each other', async () => {
  const pods = await untilServing(3);
  expect(nodesOf(pods)).toEqual(NODES);
  const script = pods.map(({ status }) => `wget -qO- http://${status?.podIP}:8080`).join('; ');
  for (const { metadata } of pods) {
    expect(lines(await lab.kubectl('exec', metadata.name, '--', 'sh', '-ec', script)).sort()).toEqual(names(pods));
  }
});

test('the kubeconfig belongs to the owner of the folder, and ports are published on loopback alone', async () => {
  const { uid, mode } = statSync(lab.kubeconfig);
  expect([uid, mode & 0o777]).toEqual([lab.userId, 0o600]);
  const published = (await lab.compose('ps', '--format', '{{.Ports}}')).match(/\S+(?=:\d+->)/g);
  expect(published).toEqual(['127.0.0.1', '127.0.0.1']);
});

test('a container has its own keys and no others', async () => {
  const keysOf = async (service: string) =>
    lines(await lab.compose('exec', '-T', service, 'grep', '-rlE', 'PRIVATE KEY|client-key', '/var/lib/pinnace/pki'))
      .map((path) => path.split('/').at(-1))
      .sort();
  expect(await keysOf('etcd')).toEqual(['etcd.key']);
  expect(await keysOf('scheduler')).toEqual(['scheduler-nats.key', 'scheduler.kubeconfig']);
  for (const key of await keysOf('node-1')) expect(key).toMatch(/^kube(let|-proxy)/);
});

test('the image has kubectl and pinnace, so the machine needs only Docker', async () => {
  expect(lines(await lab.compose('exec', '-T', 'lab', 'kubectl', 'get', 'nodes', '-oname'))).toHaveLength(3);
  expect(await lab.compose('exec', '-T', 'lab', 'pinnace', 'timeline')).toMatch(/node-2\/kubelet +pod-ready/);
});

test('a Service takes its pods in exact turn, and under affinity keeps a client on one', async () => {
  const pods = names(await readyPods());
  const expectRoundRobin = (heard: string[]) => {
    expect(heard.slice(0, 3).sort()).toEqual(pods);
    expect(heard.slice(3)).toEqual(heard.slice(0, 3));
  };
  expectRoundRobin(await answers(6));
  expectRoundRobin(await inPod('client', 'node-3', 'for _ in 1 2 3 4 5 6; do wget -qO- http://hello; done'));

  await lab.kubectl('patch', 'service', 'hello', '-p', '{"spec":{"sessionAffinity":"ClientIP"}}');
  await until('one pod to get every request', async () => new Set(await answers(6)).size === 1);
  await lab.kubectl('patch', 'service', 'hello', '-p', '{"spec":{"sessionAffinity":"None"}}');
  await untilServing(3);
});

test(
  "a killed node's pods move while the Service keeps answering, and the node comes back",
  async () => {
    await lab.compose('kill', 'node-2');
    // Not `until`, which would forgive a request that fails.
    do expect(await answers(3)).toEqual(Array(3).fill(expect.stringMatching(/^hello-/)));
    while (nodesOf(await readyPods()).filter((node) => node !== 'node-2').length < 3);
    expect(nodesOf(await untilServing(3))).not.toContain('node-2');

    await lab.compose('start', 'node-2');
    await untilNodesReady();
    await lab.kubectl('scale', 'deployment/hello', '--replicas=6');
    expect(nodesOf(await untilServing(6))).toContain('node-2');
  },
  FAULT_LIMIT_MS,
);

test(
  'the app outlives a frozen node and a killed control plane, which then works again',
  async () => {
    await lab.compose('pause', 'node-1');
    await until('node-1 to be left', async () => !nodesOf(await readyPods()).includes('node-1'));
    await untilServing(6);
    await lab.compose('unpause', 'node-1');
    await untilNodesReady();
    const before = await untilServing(6);

    await lab.compose('kill', ...CONTROL_PLANE);
    expect((await answers(6)).sort()).toEqual(names(before));
    // In this order Docker gives them each other's addresses.
    for (const service of CONTROL_PLANE.toSorted()) await lab.docker('start', `${lab.project}-${service}-1`);
    await until('a write', () => lab.kubectl('scale', 'deployment/hello', '--replicas=7'), RECOVERY_LIMIT_MS);
    expect(names(await untilServing(7))).toEqual(expect.arrayContaining(names(before)));
  },
  FAULT_LIMIT_MS,
);

test(
  'down and up keeps every object, though every address changes',
  async () => {
    await lab.kubectl('create', 'namespace', 'kept');
    await lab.kubectl('-n', 'kept', 'create', 'secret', 'generic', 'note', '--from-literal=text=hello');
    const addresses = async () => (await lab.kubectl('get', 'nodes', '-ojsonpath={..address}')).match(/[\d.]{7,}/g);
    const before = await addresses();
    const format = '--format={{range .IPAM.Config}}{{.Subnet}}{{end}}';
    const subnet = (await lab.docker('network', 'inspect', format, `${lab.project}_default`)).trim();

    await lab.compose('down');
    await lab.docker('network', 'create', '--subnet', subnet, `${lab.project}_squatter`);
    await lab.up().finally(() => lab.docker('network', 'rm', `${lab.project}_squatter`));

    expect(await lab.kubectl('-n', 'kept', 'get', 'secret', 'note', '-ojsonpath={.data.text}')).toBe(btoa('hello'));
    await untilServing(7);
    expect((await addresses())?.filter((address) => !before?.includes(address))).toHaveLength(3);
  },
  FAULT_LIMIT_MS,
);
