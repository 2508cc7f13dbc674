// What a pod with the default service account can reach. The test speaks through `nc` in that pod.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Duplex } from 'node:stream';
import { connect } from 'node:tls';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ConfigMap, Pod, Secret, Service, ValidatingWebhookConfiguration } from '#api/kinds';
import { isPodReady } from '#api/pod-state';
import { HELLO_IMAGE } from '#lab/images/builtin';
import { STANDARD_PORTS } from '#lab/plan/site';
import { outcome } from '../support/callers.ts';
import { type Cluster, startCluster } from '../support/cluster.ts';
import { type JsonServer, startJsonServer } from '../support/json-server.ts';
import { until } from '../support/until.ts';

const namespace = 'default';
const HTTP2_PREFACE = Buffer.concat([
  Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n'),
  Buffer.from([0, 0, 0, 4, 0, 0, 0, 0, 0]),
]);

let cluster: Cluster;
let addresses: Record<string, string | null>;
let server: JsonServer | undefined;

async function runPod(name: string, command: string[]): Promise<void> {
  const spec = { terminationGracePeriodSeconds: 0, containers: [{ name, image: HELLO_IMAGE, command }] };
  await cluster.client.create(Pod, { metadata: { namespace, name, labels: { name } }, spec });
  await until(`${name} to be ready`, async () => isPodReady(await cluster.client.get(Pod, { namespace, name })));
}

beforeAll(async () => {
  cluster = await startCluster({ nodes: 1, runtime: 'containerd', args: ['--timing=upstream'] });
  addresses = Object.fromEntries((await cluster.status()).hosts.map(({ name, address }) => [name, address]));
  await runPod('visitor', ['sleep', 'infinity']);
});

afterAll(async () => {
  server?.close();
  await cluster.destroy();
});

const inPod = (...command: string[]) => cluster.kubectl('exec', 'visitor', '--', ...command);

const fetchInPod = (url: string) => inPod('sh', '-c', 'wget -qO- "$0" 2>&1 || :', url);

/** On the lab's network. */
const machineAddress = async () =>
  /via (\S+)/.exec(await cluster.pinnace('node', 'exec', 'node-1', '--', 'ip', 'route', 'show', 'default'))![1]!;

/** TCP and UDP, but for those on the host's loopback and on the address of kube-proxy's relays. */
async function openPortsOf(host: string): Promise<number[]> {
  const sockets = await cluster.pinnace(
    'node',
    'exec',
    host,
    '--',
    'sh',
    '-c',
    'cat /proc/net/tcp* /proc/net/udp /proc/net/udp6 || :',
  );
  return [...sockets.matchAll(/ (?!0100007F|0160FEA9)\w+:(\w{4}) 0+:0000 0[A7]/g)].map(([, hex]) => parseInt(hex!, 16));
}

/** Says something over TLS, without a certificate. Gives the first answer, or `closed`. */
async function sayOnce(
  host: string | null | undefined,
  port: number,
  words: string | Buffer,
  { protocol = 'http/1.1', greets = false } = {},
): Promise<string> {
  const relay = spawn(cluster.kubectlPath, ['exec', '-i', 'visitor', '--', 'nc', host ?? '', String(port)], {
    env: cluster.env,
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  try {
    if (greets) await once(relay.stdout, 'data');
    const socket = connect({
      socket: Duplex.from({ readable: relay.stdout, writable: relay.stdin }),
      rejectUnauthorized: false,
      ALPNProtocols: [protocol],
    }).on('error', () => {});
    // A finished handshake shows that the door was found, so that `closed` is its own answer.
    await once(socket, 'secureConnect');
    socket.write(words);
    return await new Promise((resolve) =>
      socket.on('data', (bytes) => resolve(String(bytes))).on('close', () => resolve('closed')),
    );
  } finally {
    relay.kill();
  }
}

/** On a busy machine a server may give up on the handshake. */
const say: typeof sayOnce = (...details) => until('a handshake', () => sayOnce(...details));

test.concurrent("the pod's token opens the API, and no Secret or kubelet behind it", async () => {
  await cluster.client.create(Secret, { metadata: { namespace: 'kube-system', name: 'private' } });
  const token = await inPod('cat', '/var/run/secrets/kubernetes.io/serviceaccount/token');
  const get = (path: string) =>
    say(
      'kubernetes.default',
      443,
      `GET ${path} HTTP/1.1\r\nHost: kubernetes\r\nAuthorization: Bearer ${token}\r\n\r\n`,
    );
  expect(await get('/api')).toMatch(/^HTTP\/1.1 200/);
  for (const path of ['/api/v1/namespaces/kube-system/secrets/private', '/api/v1/nodes/node-1/proxy/pods'])
    expect(await get(path), path).toMatch(/^HTTP\/1.1 403/);
});

test.concurrent.each([
  ['control-1', 'etcd'],
  ['control-1', 'etcdPeer'],
  ['control-1', 'grpc'],
  ['node-1', 'kubelet'],
] as const)("%s's port %s is closed to the pod", async (host, port) => {
  const words = port === 'etcdPeer' ? 'GET /version HTTP/1.1\r\nHost: etcd\r\n\r\n' : HTTP2_PREFACE;
  expect(
    await say(addresses[host], STANDARD_PORTS[port], words, { protocol: port === 'etcdPeer' ? 'http/1.1' : 'h2' }),
  ).toBe('closed');
});

test.concurrent('NATS is closed to the pod', async () => {
  expect(await say(addresses['lab'], STANDARD_PORTS.nats, 'CONNECT {}\r\nPING\r\n', { greets: true })).toBe('closed');
});

test.concurrent("the supervisor's socket is not among the files of the pod or of its node", async () => {
  const socket = join(cluster.dir, 'supervisor/socket');
  const look = ['sh', '-c', 'test -S "$0" && echo found || echo absent', socket];
  expect(statSync(socket).isSocket()).toBe(true);
  expect([await inPod(...look), await cluster.pinnace('node', 'exec', 'node-1', '--', ...look)]).toEqual([
    'absent\n',
    'absent\n',
  ]);
});

test.concurrent("the dashboard has no port on its host, and the machine's port for it is closed to the pod", async () => {
  const link = new URL(await cluster.pinnace('dashboard'));
  expect((await fetch(link.origin)).status).toBe(200);
  expect(await openPortsOf('lab')).toEqual([STANDARD_PORTS.nats]);
  for (const host of [await machineAddress(), addresses['lab'], '127.0.0.1']) {
    expect(await fetchInPod(`http://${host}:${link.port}/`)).toContain('Connection refused');
  }
});

test.concurrent.each([
  ['control-1', 'apiserverHealth', /404 Not Found/],
  ['node-1', 'kubeletHealth', /404 Not Found/],
  ['control-1', 'schedulerHealth', /^scheduler_/m],
  ['control-1', 'controllerManagerHealth', /\{controller=/],
  ['node-1', 'kubeProxyHealth', /^kube_proxy_/m],
] as const)(
  "%s's port %s shows the pod no metrics that the API guards, and names no object",
  async (host, port, metrics) => {
    const base = `http://${addresses[host]}:${STANDARD_PORTS[port]}`;
    const [health, counts] = await Promise.all([fetchInPod(`${base}/readyz?verbose`), fetchInPod(`${base}/metrics`)]);
    expect([health, counts]).toEqual([expect.stringContaining('check passed'), expect.stringMatching(metrics)]);
    expect(health + counts).not.toMatch(/visitor|kube-system|node-1/);
  },
);

test.concurrent.each(['control-1', 'node-1'])('docs/security.md lists every port that is open on %s', async (host) => {
  const listed = readFileSync('docs/security.md', 'utf8')
    .match(/^\|[^|]+/gm)!
    .join()
    .match(/\d+/g)!
    .map(Number);
  const open = await openPortsOf(host);
  expect(open.length).toBeGreaterThan(2);
  expect(open.filter((port) => !listed.includes(port))).toEqual([]);
});

test.concurrent('a webhook in a pod is reached through its Service', async () => {
  const gateway = await machineAddress();
  server = await startJsonServer(['hook.default.svc'], gateway);
  server.handlers.set('/check', ({ request: { uid, name } }: any) => ({ response: { uid, allowed: name !== 'bad' } }));
  // The image has no TLS, so the pod passes the connection on to this process.
  await runPod('hook', ['nc', '-ll', '-p', '8443', '-e', 'nc', gateway, String(server.port)]);
  await cluster.client.create(Service, {
    metadata: { namespace, name: 'hook' },
    spec: { selector: { name: 'hook' }, ports: [{ port: 443, targetPort: 8443 }] },
  });
  await cluster.client.create(ValidatingWebhookConfiguration, {
    metadata: { name: 'hook' },
    webhooks: [
      {
        name: 'hook.example.com',
        clientConfig: { service: { namespace, name: 'hook', path: '/check' }, caBundle: btoa(server.ca) },
        rules: [{ operations: ['CREATE'], apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'] }],
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
      },
    ],
  });
  const write = (name: string) =>
    outcome(cluster.client.create(ConfigMap, { metadata: { namespace, name } }, { options: { dryRun: 'All' } }));
  await until('the refusal', async () => {
    expect(await write('bad')).toMatch(/denied the request/);
    return true;
  });
  expect([await write('good'), await write('good')]).toEqual(['ok', 'ok']);
});
