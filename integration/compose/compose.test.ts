// One lab serves the whole file, and the tests build on each other in order.
import { statSync } from 'node:fs';
import { get } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Node, Pod } from '#api/types';
import { HELLO_IMAGE } from '#lab/images/builtin';
import type { Report } from '#lab/scenario/scenario';
import type { Status } from '#lab/supervisor/protocol';
import { loadedImageArchive, runLoadedImage } from '../support/images.ts';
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

const untilNodesReady = (count = 3) =>
  until(
    'every node to take pods',
    async () =>
      (await list<Node>('nodes')).filter((node) => isReady(node) && !node.spec?.taints?.length).length === count,
    RECOVERY_LIMIT_MS,
  );

const status = async () => JSON.parse(await lab.pinnace('status', '-o', 'json')) as Status;
const untilAllOn = () =>
  until('every agent', async () => (await status()).hosts.every(({ state }) => state === 'on'), RECOVERY_LIMIT_MS);
const isFenced = async (node: string) =>
  (await lab.kubectl('get', 'node', node, '-ojsonpath={..taints}')).includes('shutdown');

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

test("the user's edits to the kubeconfig outlast the next run of `keys`", async () => {
  await lab.kubectl('config', 'set-credentials', 'jane', '--token=secret');
  await lab.compose('run', '--rm', '--no-TTY', 'keys');
  expect(await lab.kubectl('config', 'get-users')).toContain('jane');
  await untilNodesReady();
});

test('the kubeconfig belongs to the owner of the folder, and ports are published on loopback alone', async () => {
  const { uid, mode } = statSync(lab.kubeconfig);
  expect([uid, mode & 0o777]).toEqual([lab.userId, 0o600]);
  const published = (await lab.compose('ps', '--format', '{{.Ports}}')).match(/\S+(?=:\d+->)/g);
  expect(published).toEqual(Array(3).fill('127.0.0.1'));
});

test('no container has the Docker socket, and the control plane has no capabilities', async () => {
  const containers = lines(await lab.compose('ps', '--quiet'));
  const mounts = await lab.docker('inspect', '--format={{range .Mounts}}{{println .Type}}{{end}}', ...containers);
  expect(new Set(mounts.match(/\w+/g))).toEqual(new Set(['volume']));
  const capabilities = 'grep CapEff /proc/$(busybox pidof etcd)/status';
  expect(await lab.compose('exec', '-T', 'etcd', 'sh', '-c', capabilities)).toMatch(/^CapEff:\s+0+$/m);
});

test('a container has its own keys and no others', async () => {
  const keysOf = async (service: string) =>
    lines(await lab.compose('exec', '-T', service, 'grep', '-rlE', 'PRIVATE KEY|client-key', '/var/lib/pinnace/pki'))
      .map((path) => path.split('/').at(-1))
      .sort();
  expect(await keysOf('etcd')).toEqual(['agent.kubeconfig', 'etcd.key']);
  expect(await keysOf('scheduler')).toEqual(['agent.kubeconfig', 'scheduler-nats.key', 'scheduler.kubeconfig']);
  for (const key of await keysOf('node-1')) expect(key).toMatch(/^kube(let|-proxy)/);
});

test('the image has kubectl and pinnace, so the machine needs only Docker', async () => {
  expect(lines(await lab.compose('exec', '-T', 'lab', 'kubectl', 'get', 'nodes', '-oname'))).toHaveLength(3);
  expect(await lab.pinnace('timeline')).toMatch(/node-2\/kubelet +pod-ready/);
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
    await until('node-2 to be known as off', () => isFenced('node-2'));
    await expect(lab.pinnace('chaos', 'start', 'node-2')).rejects.toThrow('the agent of node-2 does not answer');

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
    await until('its agent to be missed', async () => /node-1 .* unreachable/.test(await lab.pinnace('status')));
    expect(await isFenced('node-1')).toBe(false);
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
  'the app answers while all else is paused, and the cluster works after that and after a restart of everything',
  async () => {
    const before = names(await readyPods());
    await lab.compose('pause', ...CONTROL_PLANE);
    expect((await answers(7)).sort()).toEqual(before);
    await lab.compose('pause', 'lab');
    await lab.compose('unpause', 'lab', ...CONTROL_PLANE);
    expect(names(await untilServing(7))).toEqual(before);

    await lab.compose('restart', 'lab', ...CONTROL_PLANE, ...NODES);
    await until('a write', () => lab.kubectl('scale', 'deployment/hello', '--replicas=3'), RECOVERY_LIMIT_MS);
    await untilAllOn();
    await untilNodesReady();
    await untilServing(3);
  },
  FAULT_LIMIT_MS,
);

test(
  'pinnace chaos cuts the power, the network and single processes, also from the dashboard',
  async () => {
    const isHeard = async (from: string, to: string) =>
      (await lab.compose('exec', '-T', from, 'sh', '-c', `busybox nc -w 1 ${to} 9 2>&1 || :`)).includes('refused');
    await lab.pinnace('chaos', 'partition', 'scheduler', 'nats');
    expect(await Promise.all([isHeard('scheduler', 'nats'), isHeard('scheduler', 'etcd')])).toEqual([false, true]);

    const link = new URL(await lab.pinnace('dashboard'));
    const headers = { authorization: `Bearer ${link.hash.slice(1)}`, 'content-type': 'application/json' };
    const body = JSON.stringify({ action: 'kill', target: 'node-3' });
    expect((await fetch(`${link.origin}/api/view`)).status).toBe(401);
    expect((await fetch(`${link.origin}/api/faults`, { method: 'POST', headers, body })).status).toBe(200);
    await lab.pinnace('chaos', 'pause', 'nats/nats');
    const faults = ['pause nats/nats', 'kill node-3', 'partition scheduler nats'];
    expect(await (await fetch(`${link.origin}/api/view`, { headers })).json()).toMatchObject({ faults });
    expect(await lab.compose('exec', '-T', 'node-3', 'busybox', 'ps')).not.toMatch(/containerd|kubelet|httpd|pause/);
    expect(await isHeard('node-1', 'node-3')).toBe(false);
    await until('node-3 to be known as off', () => isFenced('node-3'));
    await until('node-3 to be left', async () => !nodesOf(await untilServing(3)).includes('node-3'));

    await lab.pinnace('chaos', 'heal');
    expect(await isHeard('scheduler', 'nats')).toBe(true);
    await untilNodesReady();
    await until('the record', async () => (await lab.pinnace('timeline')).includes('node-3 was killed'));
    const scenario = '/usr/local/lib/pinnace/examples/scenarios/node-loss.yaml';
    // How many requests are late, and so the verdict, depends on how busy the machine is.
    await lab.pinnace('chaos', 'run', scenario, '--patience=10', '--report=/tmp/report').catch(() => {});
    const { checks } = JSON.parse(await lab.compose('exec', '-T', 'lab', 'cat', '/tmp/report/report.json')) as Report;
    expect(checks.filter(({ name }) => !name.includes('% of the requests')).map(({ passed }) => passed)).toEqual([
      true,
      true,
    ]);
    await untilNodesReady();
  },
  FAULT_LIMIT_MS,
);

test(
  'workers join by token, get the loaded images, write to the timeline, and go when they are scaled down',
  async () => {
    const scale = (count: number) =>
      lab.compose('up', '--detach', '--wait', '--no-deps', '--scale', `worker=${count}`, 'worker');
    expect(await lab.loadImage(await loadedImageArchive())).toContain(`on ${NODES.join(', ')}`);
    await scale(2);
    await untilNodesReady(5);
    for (const node of ['node-1', 'worker-2']) await runLoadedImage(lab.kubectl, node);
    expect(await inPod('guest', 'worker-1', 'wget -qO- http://hello')).toEqual([expect.stringMatching(/^hello-/)]);
    expect(await lab.kubectl('get', 'csr', '-ojsonpath={..username}')).toContain('system:bootstrap:');
    expect(await lab.pinnace('timeline', '--host', 'worker-1')).toContain('worker-1/kubelet');

    await scale(1);
    const nodes = async () => (await list<Node>('nodes')).map(({ metadata }) => metadata.name);
    await until('a worker to go', async () => (await nodes()).length === 4, RECOVERY_LIMIT_MS);
    await untilAllOn();
    await untilNodesReady(4);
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
    await untilServing(3);
    await until('the worker to be forgotten', async () => (await list<Node>('nodes')).length === 3, RECOVERY_LIMIT_MS);
    expect((await addresses())?.filter((address) => !before?.includes(address))).toHaveLength(3);
  },
  FAULT_LIMIT_MS,
);
