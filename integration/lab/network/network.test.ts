import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { get as httpGet, type IncomingMessage } from 'node:http';
import { get as httpsGet } from 'node:https';
import { createRequire } from 'node:module';
import { connect, createServer } from 'node:net';
import { json, text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { EndpointSlice, Ingress, NetworkPolicy, Secret, Service } from '#api/kinds';
import type { NetworkPolicySpec } from '#api/types';
import { generateKey, issue, selfSign, signerOf } from '#lab/pki/certificates';
import { listen } from '#process/listen';
import { PINNACE } from '../../support/cluster.ts';
import { IDLE, shell, TestPods } from '../../support/pods.ts';
import { until } from '../../support/until.ts';
import { type Agent, answers, fails, NetworkLab, series } from './network-lab.ts';
import { probes as machine } from './probes.ts';
import { buildRedisImage } from './redis-image.ts';

const namespace = 'default';
const echoes = { selector: { app: 'echo' } };

let lab: NetworkLab;
/** `near` and `client` are on node-1, and `far` is on node-2. `near` and `far` are the echoes. */
let near: Agent, far: Agent, client: Agent;
let node1: string, node2: string;

function useLab(mode: string) {
  beforeAll(async () => {
    const resolvConf = fileURLToPath(new URL('resolv.conf', import.meta.url));
    const flags = [`--proxy-mode=${mode}`, '--half-close-timeout=5s', `--resolv-conf=${resolvConf}`];
    lab = await NetworkLab.start(['--timing=upstream', ...flags.map((flag) => `--kube-proxy-arg=${flag}`)]);
    [near, far, client, node1, node2] = await Promise.all([
      lab.agent('near', 'node-1', echoes.selector),
      lab.agent('far', 'node-2', echoes.selector),
      lab.agent('client', 'node-1'),
      lab.nodeAddress('node-1'),
      lab.nodeAddress('node-2'),
    ]);
  });
  afterAll(() => lab?.destroy());
}

const addPolicy = (name: string, spec: NetworkPolicySpec) =>
  lab.cluster.client.create(NetworkPolicy, { metadata: { namespace, name }, spec });
const removePolicy = (name: string) => lab.cluster.client.delete(NetworkPolicy, { namespace, name });
const only = (pod: string) => ({ matchLabels: { pod } });
/** The kernel drops what a policy forbids, and the proxy resets it. */
const DENIED = ['silence', 'ECONNRESET', 'EPIPE', 'ENOTCONN'];

/** What holds whether sockets or the kernel carry the traffic. */
function testServices() {
  test('connections go round in exact turn, from a pod and from outside', async () => {
    const service = await lab.service('turns', { ...echoes, type: 'NodePort' });
    for (const [probe, attempt] of [
      [client.tcp, service],
      [machine.tcp, { host: node2, port: service.nodePort }],
    ] as const) {
      await answers(probe, attempt, 'near', 'far');
      expect((await series(probe, attempt, 6)).join(' ')).toMatch(
        /^(near far near far near far|far near far near far near)$/,
      );
    }
  });

  test('a pod reaches itself through its Service, and so does its node', async () => {
    const service = await lab.service('mirror', { selector: { pod: 'far' } });
    await answers(far.tcp, service, 'far');
    const script = `require('net').connect(80, '${service.host}').end().pipe(process.stdout)`;
    await until('node-1 to reach it', async () =>
      (await lab.cluster.pinnace('node', 'exec', 'node-1', '--', process.execPath, '-e', script)).includes('far'),
    );
  });

  test('each client keeps one pod, until it has been away for the timeout', async () => {
    const service = await lab.service('sticky', {
      ...echoes,
      sessionAffinity: 'ClientIP',
      sessionAffinityConfig: { clientIP: { timeoutSeconds: 1 } },
    });
    // Each probe comes after the timeout of the one before.
    const rarely: typeof client.tcp = (attempt) =>
      new Promise((resolve) => setTimeout(() => resolve(client.tcp(attempt)), 1100));
    await answers(rarely, service, 'near', 'far');
    const lasting = await lab.service('stickier', { ...echoes, sessionAffinity: 'ClientIP' });
    await until('the Service', async () => (await client.tcp(lasting)).pod);
    const mine = await series(client.tcp, lasting, 4);
    const theirs = await series(near.tcp, lasting, 4);
    expect([...new Set(mine), ...new Set(theirs)].sort()).toEqual(['far', 'near']);
  });

  test('one port number carries TCP and UDP, and each port has its own target', async () => {
    const ports = [
      { name: 'tcp', port: 53, targetPort: 7000 },
      { name: 'udp', port: 53, targetPort: 7000, protocol: 'UDP' as const },
      { name: 'other', port: 54, targetPort: 7001 },
    ];
    const { host } = await lab.service('ports', { selector: { pod: 'far' }, ports });
    expect(await answers(client.tcp, { host, port: 53 }, 'far')).toMatchObject({ port: 7000 });
    expect(await answers(client.tcp, { host, port: 54 }, 'far')).toMatchObject({ port: 7001 });
    expect(await answers(client.udp, { host, port: 53, bytes: 4000 }, 'far')).toMatchObject({ bytes: 4000 });
  });

  test('a port that has no endpoint, has moved or is deleted refuses at once', async () => {
    const service = await lab.service('fickle', { selector: { pod: 'nobody' }, type: 'NodePort' });
    const outside = { host: node1, port: service.nodePort };
    expect([await client.tcp(service), await machine.tcp(outside)]).toEqual([
      { failure: 'ECONNREFUSED' },
      { failure: 'ECONNREFUSED' },
    ]);
    await lab.changeService('fickle', { selector: { pod: 'far' } });
    await answers(client.tcp, service, 'far');
    await lab.changeService('fickle', { ports: [{ port: 81, targetPort: 'echo', nodePort: service.nodePort }] });
    await answers(client.tcp, { ...service, port: 81 }, 'far');
    await fails(client.tcp, service, 'ECONNREFUSED');
    await lab.cluster.client.delete(Service, { namespace, name: 'fickle' });
    await fails(machine.tcp, outside, 'ECONNREFUSED');
  });

  test('datagrams from one socket follow the only backend when it is replaced', async () => {
    const service = await lab.service('stream', {
      selector: { pod: 'near' },
      ports: [{ port: 80, targetPort: 7000, protocol: 'UDP' }],
    });
    await answers(client.udp, service, 'near');
    await lab.changeService('stream', { selector: { pod: 'far' } });
    await answers(client.udp, service, 'far');
    await lab.changeService('stream', { selector: { pod: 'nobody' } });
    await fails(client.udp, service, 'silence');
    await lab.changeService('stream', { selector: { pod: 'near' } });
    expect(await answers(client.udp, service, 'near')).toMatchObject({ pod: 'near' });
  });

  test('an open connection outlasts its endpoint', async () => {
    const { nodePort: port } = await lab.service('lasting', { selector: { pod: 'far' }, type: 'NodePort' });
    await answers(machine.tcp, { host: node1, port }, 'far');
    const open = connect({ host: node1, port });
    // More than every buffer on the way holds, so the backend has it by the time that the write ends.
    await new Promise((resolve) => open.write(Buffer.alloc(32 << 20), resolve));
    await lab.changeService('lasting', { selector: { pod: 'near' } });
    await answers(machine.tcp, { host: node1, port }, 'near');
    expect(await json(open.end())).toMatchObject({ pod: 'far', bytes: 32 << 20 });
  });

  test('Local traffic policies keep to the node, but not for a pod that uses a node port', async () => {
    const local = { internalTrafficPolicy: 'Local', externalTrafficPolicy: 'Local' } as const;
    const service = await lab.service('local', { selector: { pod: 'far' }, type: 'LoadBalancer', ...local });
    await answers(far.tcp, service, 'far');
    await answers(machine.tcp, { host: node2, port: service.nodePort }, 'far');
    await answers(client.tcp, { host: node1, port: service.nodePort }, 'far');
    expect(await client.tcp(service)).toEqual({ failure: 'ECONNREFUSED' });
    expect(await machine.tcp({ host: node1, port: service.nodePort })).toEqual({ failure: 'ECONNREFUSED' });
    const health = (node: string) =>
      fetch(`http://${node}:${service.spec.healthCheckNodePort}/healthz`).then(({ status }) => status);
    expect([await health(node1), await health(node2)]).toEqual([503, 200]);
  });

  test('a load balancer answers the machine, if that is within its source ranges', async () => {
    await lab.service('public', { ...echoes, type: 'LoadBalancer' });
    const host = await until(
      'an address',
      async () =>
        (await lab.cluster.client.get(Service, { namespace, name: 'public' })).status.loadBalancer?.ingress?.[0]?.ip,
    );
    await answers(machine.tcp, { host, port: 80 }, 'near', 'far');
    await lab.changeService('public', { loadBalancerSourceRanges: ['192.0.2.0/24'] });
    await fails(machine.tcp, { host, port: 80 }, 'ECONNREFUSED');
    await lab.changeService('public', { loadBalancerSourceRanges: [`${node1}/24`] });
    expect(await answers(machine.tcp, { host, port: 80 }, 'far')).toMatchObject({ pod: 'far' });
  });

  test('a policy holds for direct connections, and a Service is no way around it', async () => {
    const service = await lab.service('guarded', { selector: { pod: 'far' }, type: 'NodePort' });
    const direct = { host: far.address, port: 7000 };
    await answers(client.tcp, service, 'far');
    await addPolicy('into-far', {
      podSelector: only('far'),
      ingress: [{ from: [{ podSelector: only('near') }], ports: [{ port: 'echo' }] }],
    });
    await Promise.all([
      fails(client.tcp, direct, 'silence'),
      fails(client.tcp, service, ...DENIED),
      fails(machine.tcp, { host: node1, port: service.nodePort }, ...DENIED),
      fails(machine.tcp, { host: node2, port: service.nodePort }, ...DENIED),
      fails(near.tcp, { ...direct, port: 7001 }, 'silence'),
    ]);
    expect([await near.tcp(direct), await near.tcp(service), await far.tcp(service)].map(({ pod }) => pod)).toEqual([
      'far',
      'far',
      'far',
    ]);
    await removePolicy('into-far');
    await answers(client.tcp, direct, 'far');
  });
}

describe('in nftables mode', () => {
  useLab('nftables');
  testServices();

  test('a backend sees the pod that calls it', async () => {
    const service = await lab.service('candid', { selector: { pod: 'far' } });
    expect(await answers(client.tcp, service, 'far')).toMatchObject({ client: client.address });
  });
});

describe('in userspace mode', () => {
  useLab('userspace');

  test('pods on two nodes see each other under their own addresses, whatever the size', async () => {
    expect(await answers(client.tcp, { host: far.address, port: 7000, bytes: 1 << 20 }, 'far')).toMatchObject({
      client: client.address,
      bytes: 1 << 20,
    });
    expect(await answers(client.udp, { host: far.address, port: 7000, bytes: 1472 }, 'far')).toMatchObject({
      bytes: 1472,
    });
  });

  testServices();

  test("what leaves the cluster has its node's address", async () => {
    const toNode = connect({ host: node2, port: 10_250 });
    await once(toNode, 'connect');
    const host = toNode.localAddress!;
    toNode.destroy();
    const server = createServer((socket) => socket.resume().end(JSON.stringify({ client: socket.remoteAddress })));
    onTestFinished(() => void server.close());
    expect(await far.tcp({ host, port: await listen(server, { host, port: 0 }) })).toEqual({ client: node2 });
  });

  test('a pod cannot send under an address that is not its own', async () => {
    const source = client.address.replace(/\d+$/, '250');
    const target = { host: far.address, port: 7000 };
    await lab.cluster.kubectl('exec', 'client', '--', 'ip', 'address', 'add', `${source}/32`, 'dev', 'lo');
    await client.sendFrom({ source, ...target });
    const { senders } = await answers(client.udp, target, 'far');
    expect([senders?.includes(client.address), senders?.includes(source)]).toEqual([true, false]);
  });

  test('a backend that is silent or refuses costs no connection', async () => {
    const service = await lab.service('patchy', { ports: [{ port: 80 }] });
    // No host of the lab has the first address, and nothing on node-2 listens on the port.
    const endpoints = [node1.replace(/\d+$/, '199'), node2, far.address].map((address) => ({ addresses: [address] }));
    const metadata = { namespace, name: 'patchy', labels: { 'kubernetes.io/service-name': 'patchy' } };
    await lab.cluster.client.create(EndpointSlice, {
      metadata,
      addressType: 'IPv4',
      endpoints,
      ports: [{ name: '', port: 7000 }],
    });
    const first = await until('the Service', async () =>
      client.tcp(service).then((seen) => seen.failure !== 'ECONNREFUSED' && seen),
    );
    expect([first.pod, ...(await series(client.tcp, service, 9))]).toEqual(Array(10).fill('far'));
  });

  /** A node port that leads to a backend that never reads and never closes. */
  async function deafPort(name: string) {
    const ports = [
      { name: 'deaf', port: 80, targetPort: 7002 },
      { name: 'echo', port: 81, targetPort: 7000 },
    ];
    const { spec, nodePort } = await lab.service(name, { selector: { pod: 'far' }, type: 'NodePort', ports });
    await answers(machine.tcp, { host: node1, port: spec.ports![1]!.nodePort! }, 'far');
    return { host: node1, port: nodePort };
  }

  test('the descriptors of thousands of clients that have closed come back, though the backend never closes', async () => {
    const target = await deafPort('forgetful');
    const { processes } = await lab.cluster.status();
    const { pid } = processes.find(({ host, name }) => host === 'node-1' && name === 'kube-proxy')!;
    const descriptors = () => readdirSync(`/proc/${pid}/fd`).length;
    const baseline = descriptors();
    let peak = 0;
    for (let round = 0; round < 20; round++) {
      const clients = Array.from({ length: 100 }, () => connect(target));
      await Promise.all(clients.map((socket) => once(socket, 'connect').then(() => socket.destroy())));
      peak = Math.max(peak, descriptors());
    }
    expect(peak).toBeGreaterThan(baseline + 100);
    await until('the baseline', () => descriptors() <= baseline + 10);
  });

  test('a backend that does not read holds its client back', async () => {
    const socket = connect(await deafPort('deaf'));
    onTestFinished(() => void socket.destroy());
    const mebibyte = Buffer.alloc(1 << 20);
    let sent = 0;
    const sendMore = () => sent < 256 && socket.write(mebibyte, (error) => error ?? (sent++, sendMore()));
    sendMore();
    const samples: number[] = [];
    await until('the sending to stop', () => samples.push(sent) > 10 && samples.at(-10) === sent);
    // The kernel's buffers on the way hold some, and the proxy next to nothing.
    expect(sent).toBeLessThan(128);
    expect(socket.destroyed).toBe(false);
  });

  test("the proxy's sockets cannot be reached but through a Service", async () => {
    const sockets = await lab.cluster.pinnace('node', 'exec', 'node-1', '--', 'cat', '/proc/net/tcp');
    const ports = [...sockets.matchAll(/0160FEA9:(\w+) 00000000:0000 0A/g)].map(([, hex]) => parseInt(hex!, 16));
    const outcomes = await Promise.all(ports.map((port) => client.tcp({ host: '169.254.96.1', port })));
    expect(new Set(outcomes.map(({ failure }) => failure))).toEqual(new Set(['ECONNREFUSED']));
  });

  test('an egress policy holds towards pods, Services and nodes, and leaves DNS alone', async () => {
    const service = await lab.service('tempting', { selector: { pod: 'far' } });
    await addPolicy('out-of-client', {
      podSelector: only('client'),
      policyTypes: ['Egress'],
      egress: [{ to: [{ podSelector: only('near') }] }],
    });
    await Promise.all([
      fails(client.tcp, { host: far.address, port: 7000 }, 'silence'),
      fails(client.tcp, service, ...DENIED),
      fails(client.tcp, { host: node1, port: 10_250 }, 'silence'),
    ]);
    expect(await client.tcp({ host: near.address, port: 7000 })).toMatchObject({ pod: 'near' });
    expect(await client.dns({ name: 'tempting.default.svc.cluster.local', type: 'A' })).toEqual([service.host]);
    await removePolicy('out-of-client');
    await answers(client.tcp, service, 'far');
  });

  test("DNS serves Services' names, over TCP when the answer is long", async () => {
    await lab.service('crowd', { clusterIP: 'None', ports: [{ port: 80 }] });
    const endpoints = Array.from({ length: 200 }, (_, at) => ({
      addresses: [`192.0.2.${at + 1}`],
      hostname: `member-${at}`,
    }));
    const metadata = { namespace, name: 'crowd', labels: { 'kubernetes.io/service-name': 'crowd' } };
    await lab.cluster.client.create(EndpointSlice, { metadata, addressType: 'IPv4', endpoints });
    const name = 'crowd.default.svc.cluster.local';
    await until('all the addresses', async () => ((await client.dns({ name, type: 'A' })) as string[]).length === 200);
    expect(await client.dns({ name: `member-6.${name}`, type: 'A' })).toEqual(['192.0.2.7']);
    expect(await client.dns({ name: '_https._tcp.kubernetes.default.svc.cluster.local', type: 'SRV' })).toMatchObject([
      { port: 443 },
    ]);
    expect(await client.dns({ name: `no-${name}`, type: 'A' })).toBe('ENOTFOUND');
  });

  test("DNS gives an ExternalName's alias, and the name of a Service's address", async () => {
    const { host } = await lab.service('original', echoes);
    const name = 'original.default.svc.cluster.local';
    await lab.service('alias', { type: 'ExternalName', externalName: name });
    const records = (question: string, type: string) =>
      until(`a ${type} record of ${question}`, async () => {
        const answer = await client.dns({ name: question, type });
        return Array.isArray(answer) && answer;
      });
    expect(await records('alias.default.svc.cluster.local', 'CNAME')).toEqual([name]);
    expect(await records(`${host.split('.').reverse().join('.')}.in-addr.arpa`, 'PTR')).toEqual([name]);
  });

  test("DNS passes other domains on to the node's servers", async () => {
    const server = `const socket = dgram.createSocket('udp4').bind(53, '127.0.0.53'), packet = require('dns-packet');
      socket.on('message', (query, { port, address }) => {
        const { id, questions } = packet.decode(query);
        const answers = [{ type: 'A', name: questions[0].name, data: '192.0.2.9' }];
        socket.send(packet.encode({ type: 'response', id, questions, answers }), port, address);
      })`.replace('dns-packet', createRequire(import.meta.url).resolve('dns-packet'));
    // It ends with its node.
    const onNode = ['--dir', lab.cluster.dir, 'node', 'exec', 'node-1', '--', process.execPath, '-e', server];
    spawn(PINNACE, onNode, { stdio: 'ignore' });
    const ask = () => client.dns({ name: 'outside.test', type: 'A' });
    expect(await until('an answer', () => ask().then((answer) => Array.isArray(answer) && answer))).toEqual([
      '192.0.2.9',
    ]);
  });

  test('an HTTPS probe trusts any certificate, and fails where there is no TLS', async () => {
    const pods = new TestPods(lab.cluster);
    const probing = (port: number) => {
      const readinessProbe = {
        httpGet: { scheme: 'HTTPS' as const, host: near.address, port },
        periodSeconds: 1,
        timeoutSeconds: 20,
      };
      return { containers: [shell(IDLE, { readinessProbe })] };
    };
    await Promise.all([pods.ready('secure', probing(8443)), pods.create('plain', probing(8080))]);
    expect(await pods.event('plain', 'Unhealthy')).toContain('SSL');
  });

  test.each(['far:8080', 'https:far:8443'])('the pod proxy carries requests and WebSockets to %s', async (target) => {
    const { url, agent, request } = lab.cluster;
    const path = `/api/v1/namespaces/default/pods/${target}/proxy/chat?room=1`;
    expect(JSON.parse((await request('GET', path)).text)).toMatchObject({
      url: '/chat?room=1',
      port: Number(target.slice(-4)),
    });
    const socket = new WebSocket(url.replace('https', 'wss') + path, { agent });
    await once(socket, 'open');
    socket.send('ahoy');
    expect(String((await once(socket, 'message'))[0])).toBe('far heard ahoy');
    socket.close(1000);
    expect((await once(socket, 'close'))[0]).toBe(1000);
  });

  test('a pod reaches the apiserver as kubernetes.default, with its token', async () => {
    const account = '/var/run/secrets/kubernetes.io/serviceaccount';
    const inPod = `export CA="$(cat ${account}/ca.crt)" TOKEN="$(cat ${account}/token)"
      chroot /machine "$0" -e "$1" "$(ping -c 1 -W 1 kubernetes.default | grep -o '10.96.[0-9.]*' | head -1)"`;
    const program = `https.get({ host: process.argv[1], servername: 'kubernetes.default', path: '/api', ca: process.env.CA,
      headers: { authorization: 'Bearer ' + process.env.TOKEN } }, (reply) => reply.pipe(process.stdout))`;
    const output = await lab.cluster.kubectl('exec', 'client', '--', 'sh', '-c', inPod, process.execPath, program);
    expect(JSON.parse(output)).toMatchObject({ kind: 'APIVersions' });
  });

  test('an Ingress routes by host and path, ends TLS, carries WebSockets, and obeys policies', async () => {
    const signer = signerOf('shop-ca', generateKey());
    const pair = issue(signer, { user: 'shop', usages: ['server'], names: ['shop.test'] }, Date.now());
    const api = lab.cluster.client;
    await api.create(Secret, {
      metadata: { namespace, name: 'shop' },
      type: 'kubernetes.io/tls',
      stringData: { 'tls.crt': pair.certificate, 'tls.key': pair.key },
    });
    for (const pod of ['near', 'far'])
      await lab.service(pod, { selector: { pod }, ports: [{ name: 'http', port: 80, targetPort: 8080 }] });
    const paths = [
      { path: '/', pathType: 'Prefix' as const, backend: { service: { name: 'near', port: { number: 80 } } } },
      { path: '/api', pathType: 'Prefix' as const, backend: { service: { name: 'far', port: { name: 'http' } } } },
    ];
    const spec = {
      tls: [{ hosts: ['shop.test'], secretName: 'shop' }],
      rules: [{ host: 'shop.test', http: { paths } }],
    };
    await api.create(Ingress, { metadata: { namespace, name: 'shop' }, spec });

    const ca = selfSign(signer, Date.now());
    async function visit(get: typeof httpsGet, host: string, path: string) {
      const [reply] = (await once(get({ host: node1, path, ca, headers: { host }, agent: false }), 'response')) as [
        IncomingMessage,
      ];
      const body = await text(reply);
      return reply.statusCode === 200 ? (JSON.parse(body) as { pod: string }).pod : reply.statusCode;
    }
    await until('HTTPS', async () => (await visit(httpsGet, 'shop.test', '/api/orders')) === 'far');
    await until('HTTP', async () => (await visit(httpGet, 'shop.test', '/apiary')) === 'near');
    expect(await visit(httpGet, 'other.test', '/')).toBe(404);
    const socket = new WebSocket(`ws://${node1}/chat`, { headers: { host: 'shop.test' } });
    await once(socket, 'open');
    for (const word of ['ahoy', 'again']) {
      socket.send(word);
      expect(String((await once(socket, 'message'))[0])).toBe(`near heard ${word}`);
    }
    socket.close(1000);
    expect((await once(socket, 'close'))[0]).toBe(1000);
    await addPolicy('closed', { podSelector: only('far') });
    await until('the policy to hold', async () => (await visit(httpGet, 'shop.test', '/api')) === 503);
    await removePolicy('closed');
  });

  test('an Ingress keeps its connections to backends, and one that falls silent costs no request', async () => {
    await lab.service('both', { ...echoes, ports: [{ port: 80, targetPort: 8080 }] });
    const backend = { service: { name: 'both', port: { number: 80 } } };
    const rules = [{ http: { paths: [{ path: '/both', pathType: 'Prefix' as const, backend }] } }];
    await lab.cluster.client.create(Ingress, { metadata: { namespace, name: 'both' }, spec: { rules } });
    const visit = async () =>
      (await (await fetch(`http://${node1}/both`)).json()) as { pod: string; clientPort: number };
    await until('a connection to be used again', async () => {
      const [first, , third] = [await visit(), await visit(), await visit()];
      return first.pod === 'far' ? first.clientPort === third.clientPort : false;
    });

    // The visits go on meanwhile, so the connection to `far` is a kept one when the silence begins.
    let isCutOff = false;
    const cut = lab.cluster.pinnace('chaos', 'partition', 'node-1', 'node-2').then(() => (isCutOff = true));
    onTestFinished(async () => {
      await cut;
      await lab.cluster.pinnace('chaos', 'heal');
    });
    for (let isLast = false; !isLast; isLast = isCutOff) expect((await visit()).pod).toMatch(/near|far/);
    expect([await visit(), await visit(), await visit()].map(({ pod }) => pod)).toEqual(['near', 'near', 'near']);
    await lab.cluster.client.delete(Ingress, { namespace, name: 'both' });
  });

  test('the guestbook keeps an entry when Redis is replaced', async () => {
    await lab.cluster.pinnace('image', 'load', await buildRedisImage());
    await lab.cluster.kubectl('apply', '-f', 'examples/guestbook.yaml');
    const page = `http://${node2}/`;
    const shows = async () => (await (await fetch(page)).text()).includes('<li>Ahoy &amp; &lt;b>hello</li>');
    await until(
      'the entry to be taken',
      async () =>
        (
          await fetch(page, {
            method: 'POST',
            body: new URLSearchParams({ entry: 'Ahoy & <b>hello' }),
            redirect: 'manual',
          })
        ).status === 303,
    );
    await until('the entry to show', shows);
    await lab.cluster.kubectl('delete', 'pod', 'redis-0');
    await until('the entry to show again', shows);
    await lab.cluster.kubectl('delete', '--wait=false', '-f', 'examples/guestbook.yaml');
  });

  test('a restarted proxy serves what is true now, and one without an apiserver what it last knew', async () => {
    const ports = [
      { name: 'tcp', port: 80, targetPort: 7000 },
      { name: 'udp', port: 80, targetPort: 7000, protocol: 'UDP' as const },
    ];
    const [kept, dropped] = [
      await lab.service('kept', { selector: { pod: 'far' }, ports }),
      await lab.service('dropped', echoes),
    ];
    await answers(client.tcp, dropped, 'far');
    await answers(client.udp, kept, 'far');
    await lab.cluster.pinnace('chaos', 'kill', 'node-1/kube-proxy');
    expect(await client.tcp({ host: far.address, port: 7000 })).toMatchObject({ pod: 'far' });
    await lab.cluster.client.delete(Service, { namespace, name: 'dropped' });
    await lab.cluster.pinnace('chaos', 'start', 'node-1/kube-proxy');
    await answers(client.tcp, kept, 'far');
    await answers(client.udp, kept, 'far');
    await fails(client.tcp, dropped, 'ECONNREFUSED');
    const barred = await lab.service('barred', { selector: { pod: 'near' } });
    await answers(client.tcp, barred, 'near');
    await addPolicy('lasting', { podSelector: only('near') });
    const saved =
      'cd /run/kube-proxy; grep -q barred services.json && grep -q barred endpointslices* && grep -q lasting networkpolicies* && echo saved';
    await until('that to be saved', () => new TestPods(lab.cluster).onNode(saved));

    await lab.cluster.pinnace('chaos', 'kill', 'control-1/apiserver');
    expect(await client.tcp(kept)).toMatchObject({ pod: 'far' });
    for (const verb of ['kill', 'start']) await lab.cluster.pinnace('chaos', verb, 'node-1/kube-proxy');
    await answers(client.tcp, kept, 'far');
    expect(DENIED).toContain((await client.tcp(barred)).failure);
    expect(await client.dns({ name: 'kept.default.svc.cluster.local', type: 'A' })).toEqual([kept.host]);
  });
});
