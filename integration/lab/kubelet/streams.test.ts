import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { on, once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { get as httpGet } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test, type TestContext } from 'vitest';
import { WebSocket } from 'ws';
import { Node } from '#api/kinds';
import { readKubeconfig } from '#client/kubeconfig';
import { HELLO_IMAGE } from '#lab/images/builtin';
import { callUnary } from '#rpc/calls';
import { dial } from '#rpc/channel';
import { kubeletService } from '#rpc/kubelet-service';
import { attempt, type Cluster, startCluster } from '../../support/cluster.ts';
import { IDLE, NODES_ONLY, shell, TestPods } from '../../support/pods.ts';
import { until } from '../../support/until.ts';

let cluster: Cluster;
let pods: TestPods;

const WEB = '/api/v1/namespaces/default/pods/web';

beforeAll(async () => {
  cluster = await startCluster({ nodes: 1, runtime: 'containerd', args: [...NODES_ONLY, '--timing', 'upstream'] });
  pods = new TestPods(cluster);
  // Port 9090 is open on loopback only.
  const script = `mkdir -p /tmp/www/cgi-bin; printf '#!/bin/sh\\necho Content-Type: text/plain; echo; env; cat' >/tmp/www/cgi-bin/echo; chmod +x /tmp/www/cgi-bin/echo
    head -c 3000000 /dev/zero >/tmp/www/big; httpd -p 127.0.0.1:9090 -h /tmp/www; exec hello`;
  const container = shell(script, {
    ports: [{ name: 'web', containerPort: 8080 }],
    readinessProbe: { tcpSocket: { port: 8080 }, timeoutSeconds: 20 },
  });
  await pods.ready('web', { containers: [container] }, { labels: { app: 'web' } });
});
afterAll(() => cluster?.destroy());

function spawnKubectl({ onTestFinished }: TestContext, args: string[], env = cluster.env) {
  const child = spawn(cluster.kubectlPath, args, { env });
  onTestFinished(() => void child.kill());
  return child;
}

async function firstLine(child: ReturnType<typeof spawnKubectl>) {
  const [line] = await once(createInterface(child.stdout), 'line');
  return line as string;
}

describe.concurrent.each(['WebSocket', 'SPDY'])('over %s', (transport) => {
  const suffix = transport.toLowerCase();
  const env = () => {
    const useWebSockets = String(transport === 'WebSocket');
    return {
      ...cluster.env,
      KUBECTL_REMOTE_COMMAND_WEBSOCKETS: useWebSockets,
      KUBECTL_PORT_FORWARD_WEBSOCKETS: useWebSockets,
    };
  };
  const kubectl = (args: string[], input?: string) => attempt(cluster.kubectlPath, args, { env: env(), input });

  test('exec carries input to its end, both outputs and the exit code', async () => {
    const outcome = await kubectl(['exec', '-i', 'web', '--', 'sh', '-c', 'cat; echo err >&2; exit 3'], 'in');
    expect(outcome).toEqual({ code: 3, stdout: 'in', stderr: 'err\ncommand terminated with exit code 3\n' });
  });

  test('a large output that is read slowly arrives whole', async (context) => {
    const child = spawnKubectl(context, ['exec', 'web', '--', 'head', '-c', '20000000', '/dev/zero'], env());
    const exit = once(child, 'exit');
    let [size, pauses] = [0, 0];
    for await (const piece of child.stdout) {
      size += piece.length;
      // Long enough for kubectl's ping, every 5 s, to meet a server that has already sent everything.
      if (size > 19_000_000 && pauses++ === 0) await sleep(5500);
    }
    expect([size, await exit]).toEqual([20_000_000, [0, null]]);
  });

  test('cp copies a binary file in and out', async () => {
    const [path, data] = [join(cluster.dir, suffix), randomBytes(2_000_000)];
    writeFileSync(path, data);
    expect((await kubectl(['cp', path, `web:/tmp/${suffix}`])).code).toBe(0);
    expect((await kubectl(['cp', `web:/tmp/${suffix}`, `${path}-back`])).code).toBe(0);
    expect(readFileSync(`${path}-back`).equals(data)).toBe(true);
  });

  test("attach talks to the container's own process", async (context) => {
    await pods.ready(suffix, { containers: [shell('while read word; do echo "got $word"; done', { stdin: true })] });
    const child = spawnKubectl(context, ['attach', '-iq', suffix], env());
    child.stdin.write('hi\n');
    expect(await firstLine(child)).toBe('got hi');
  });

  test("port-forward carries many connections to the pod's loopback, and reports a closed port", async (context) => {
    const forward = async (port: number) => {
      const child = spawnKubectl(context, ['port-forward', 'web', '--address', '127.0.0.1', `:${port}`], env());
      return { child, url: `http://${/127\S+/.exec(await firstLine(child))?.[0]}/big` };
    };
    const [open, closed] = await Promise.all([forward(9090), forward(9)]);
    const sizes = await Promise.all(
      [1, 2, 3].map(async () => (await (await fetch(open.url)).arrayBuffer()).byteLength),
    );
    expect(sizes).toEqual([3_000_000, 3_000_000, 3_000_000]);
    const complaint = text(closed.child.stderr);
    await expect(fetch(closed.url)).rejects.toThrow('fetch failed');
    expect(await complaint).toContain('connection refused');
  });
});

/** A client of numbered channels, as the JavaScript and Python libraries are. */
async function openChannels(path: string, protocol: string) {
  const socket = new WebSocket(cluster.url.replace('https', 'wss') + path, protocol, { agent: cluster.agent });
  const received: string[] = [];
  socket.on(
    'message',
    (data: Buffer) => (received[data[0]!] = (received[data[0]!] ?? '') + data.toString('latin1', 1)),
  );
  const closed = once(socket, 'close').then(() => received);
  await once(socket, 'open');
  return {
    closed,
    send: (channel: number, data: string) => socket.send(Buffer.concat([Buffer.of(channel), Buffer.from(data)])),
  };
}

test.concurrent('a terminal takes the size that its client gives it', async () => {
  const script = 'until [ "$(stty size 2>&1)" = "31 97" ]; do sleep 0.05; done; tty';
  const query = `stdin=1&stdout=1&tty=1&command=sh&command=-c&command=${encodeURIComponent(script)}`;
  const { send, closed } = await openChannels(`${WEB}/exec?${query}`, 'v4.channel.k8s.io');
  send(4, '{"Width":97,"Height":31}');
  const [, output, , status] = await closed;
  expect([output, JSON.parse(status!).status]).toEqual([expect.stringContaining('/dev/pts/'), 'Success']);
});

test.concurrent('port-forward serves clients of plain channels', async () => {
  const { send, closed } = await openChannels(`${WEB}/portforward?ports=9090`, 'v4.channel.k8s.io');
  send(0, 'GET / HTTP/1.0\r\n\r\n');
  // Each channel begins with 9090 in little-endian.
  expect(await closed).toEqual([expect.stringMatching(/^\x82#HTTP.*web\n$/s), '\x82#']);
});

test.concurrent.for([
  [`${WEB}/exec?command=true&stdout=1`, 'Upgrade request required'],
  [`${WEB}/exec?stdout=1`, 'at least one command'],
  [`${WEB}/log?container=other`, 'container other is not valid for pod web'],
  [`${WEB}/log?tailLines=-1`, 'tailLines must be at least 0'],
  [`${WEB}/log?previous=true`, 'previous terminated container "app" in pod "web" not found'],
])('%s is refused with the cause', async ([path, message]) => {
  expect(await cluster.request('GET', path!)).toMatchObject({
    status: 400,
    body: { message: expect.stringContaining(message!) },
  });
});

test.concurrent('logs can be cut by lines, bytes and time, stamped, read over a WebSocket, and followed to the end', async (context) => {
  await pods.ready('talker', {
    restartPolicy: 'Never',
    containers: [shell('seq 3; until [ -e /tmp/go ]; do sleep 0.1; done; printf last; sleep 0.5')],
  });
  await until('three lines', async () => (await pods.log('talker')) === '1\n2\n3\n');
  const logs = (...flags: string[]) => cluster.kubectl('logs', 'talker', ...flags);
  expect(await logs('--tail=2', '--limit-bytes=3', '--since=1h')).toBe('2\n3');
  expect(await logs('--since-time=2999-01-01T00:00:00Z')).toBe('');
  expect(await logs('--tail=1', '--timestamps')).toMatch(/^\d{4}-\S+\.\d{9}\S+ 3\n$/);
  for (const [protocol, encoding] of [
    ['binary.k8s.io', 'utf8'],
    ['base64.binary.k8s.io', 'base64'],
  ] as const) {
    const url = `${cluster.url.replace('https', 'wss')}/api/v1/namespaces/default/pods/talker/log`;
    const socket = new WebSocket(url, protocol, { agent: cluster.agent });
    let received = '';
    socket.on('message', (data: Buffer) => (received += Buffer.from(data.toString(), encoding).toString()));
    expect([(await once(socket, 'close'))[0], received]).toEqual([1000, '1\n2\n3\n']);
  }
  const pieces = on(spawnKubectl(context, ['logs', '-f', '--tail=1', 'talker']).stdout, 'data', { close: ['end'] });
  let followed = '';
  for await (const [piece] of pieces) {
    if (followed === '') await pods.sh('talker', 'touch /tmp/go');
    followed += piece;
  }
  expect(followed.trim()).toBe('3\nlast');
});

test.concurrent("kubectl debug adds a container that sees its target's processes", async () => {
  await pods.ready('patient', { containers: [shell(`: marker; ${IDLE}`)] });
  await cluster.kubectl(
    'debug',
    'patient',
    '--image',
    HELLO_IMAGE,
    '--target',
    'app',
    '-c',
    'doctor',
    '--profile=baseline',
    '--',
    'ps',
  );
  await pods.when('patient', ({ status }) => status.ephemeralContainerStatuses?.[0]?.state?.terminated);
  expect(await pods.log('patient', 'container=doctor')).toContain('marker');
});

test.concurrent('kubectl top shows what a busy pod and its node use', async () => {
  const resources = { limits: { cpu: '200m' } };
  await pods.ready('busy', {
    terminationGracePeriodSeconds: 0,
    containers: [shell('dd if=/dev/zero of=/dev/null bs=20M', { resources })],
  });
  await until('the pod to be measured', async () =>
    /busy +[1-9]\d*m +2\dMi/.test(await cluster.kubectl('top', 'pods')),
  );
  expect(await cluster.kubectl('top', 'nodes')).toMatch(/node-1 +[1-9]\d*m +\d+% +[1-9]\d+Mi +\d+%/);
  await pods.remove('busy');
});

test.concurrent("the proxy reaches pods and Services, and keeps the caller's credentials from them", async () => {
  await cluster.kubectl('expose', 'pod', 'web', '--port', '80', '--target-port', 'web');
  await until(
    'the Service',
    async () => (await cluster.request('GET', '/api/v1/namespaces/default/services/web:80/proxy/')).text === 'web\n',
  );
  expect((await cluster.request('GET', '/api/v1/proxy/namespaces/default/pods/web/')).text).toBe('web\n');
  const headers = { 'impersonate-user': 'somebody', 'impersonate-group': 'system:masters', 'x-note': 'kept' };
  const { text: seen } = await cluster.request('POST', `${WEB}:8080/proxy/cgi-bin/echo?q=1`, 'the body', headers);
  for (const part of ['QUERY_STRING=q=1', 'kept', 'the body']) expect(seen).toContain(part);
  expect(seen).not.toContain('somebody');
  expect((await cluster.request('GET', `${WEB}:9/proxy/`)).status).toBe(503);
  // Only a read is sent on to the path with a slash. Nothing listens on this port, so the rest end in 503.
  const statusOf = async (method: string) => (await cluster.request(method, `${WEB}:9/proxy`)).status;
  expect(await Promise.all(['GET', 'HEAD', 'OPTIONS', 'PUT'].map(statusOf))).toEqual([301, 301, 503, 503]);
});

test.concurrent("a node's proxy serves its pods, stats, spec and metrics, and runs commands", async () => {
  const get = (path: string) => cluster.request<any>('GET', `/api/v1/nodes/node-1/proxy/${path}`);
  expect((await get('pods')).body.items.map((pod: any) => pod.metadata.name)).toContain('web');
  expect((await get('stats/summary')).body.node.memory.workingSetBytes).toBeGreaterThan(0);
  expect((await get('spec')).body.num_cores).toBeGreaterThan(0);
  expect((await get('metrics')).text).toMatch(/^kubelet_running_pods [1-9]/m);
  expect((await get('metrics/resource')).text).toContain(
    'container_memory_working_set_bytes{container="app",namespace="default",pod="web"}',
  );
  expect((await cluster.request('POST', '/api/v1/proxy/nodes/node-1/run/default/web/app?cmd=hostname')).text).toBe(
    'web\n',
  );
  expect((await get('run/default/web/app?cmd=hostname')).status).toBe(405);
  const asNobody = await cluster.request('GET', '/api/v1/proxy/nodes/node-1/pods', undefined, {
    'impersonate-user': 'nobody',
  });
  expect(asNobody.status).toBe(403);
});

test.concurrent('kubectl proxy passes what it accepts and stops what it rejects', async (context) => {
  const child = spawnKubectl(context, [
    'proxy',
    '--port=0',
    '--reject-paths=/spec$',
    String.raw`--accept-hosts=^127\.0\.0\.1$`,
  ]);
  const base = `http://${/127\S+/.exec(await firstLine(child))?.[0]}/api/v1/nodes/node-1/proxy`;
  expect([(await fetch(`${base}/pods`)).status, (await fetch(`${base}/spec`)).status]).toEqual([200, 403]);
  const [reply] = await once(httpGet(`${base}/pods`, { headers: { host: 'other.test' } }), 'response');
  expect(reply.resume().statusCode).toBe(403);
});

test.concurrent("a kubelet serves nobody but the apiserver, not even the cluster's admin", async () => {
  const { status } = await cluster.client.get(Node, { name: 'node-1' });
  const { ca, cert, key } = readKubeconfig(cluster.kubeconfig);
  const address = `${status.addresses?.[0]?.address}:${status.daemonEndpoints?.kubeletEndpoint?.Port}`;
  const channel = dial(address, { ca: ca!, cert: cert!, key: key! }, 'node-1');
  await expect(callUnary(channel, kubeletService.query, { method: 'GET', url: '/pods' })).rejects.toThrow(
    'only system:apiserver',
  );
  channel.close();
});
