import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { connect, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { pino } from 'pino';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import type { HTTPIngressPath, Ingress } from '#api/types';
import { type Clock, systemClock } from '#process/clock';
import { listen } from '#process/listen';
import { loopbackRoute, metadataOf } from '../samples.ts';
import { Balancer } from '../services/balancer.ts';
import { forwardFrom, type Gateway } from './forward.ts';
import { findTarget, servedIngresses } from './routing.ts';

const ingress = (name: string, spec: Ingress['spec']): Ingress => ({
  apiVersion: 'networking.k8s.io/v1',
  kind: 'Ingress',
  metadata: metadataOf(name),
  spec,
  status: {},
});
const to = (name: string) => ({ service: { name } });
const rule = (host: string | undefined, ...paths: [HTTPIngressPath['pathType'], string, string][]) => ({
  host,
  http: { paths: paths.map(([pathType, path, name]) => ({ pathType, path, backend: to(name) })) },
});

test.each([
  ['shop.test', '/', 'front'],
  ['shop.test', '/api', 'index'],
  ['shop.test', '/api/', 'api'],
  ['shop.test', '/api/orders', 'api'],
  ['shop.test', '/apiary', 'front'],
  ['other.test', '/x', 'wildcard'],
  ['other.test', '/any', 'fallback'],
  ['two.labels.test', '/any', 'hostless'],
  ['two.labels.test', '/x', 'fallback'],
])('%s%s goes to %s', (host, path, expected) => {
  const ingresses = [
    ingress('a', {
      rules: [
        rule('shop.test', ['Prefix', '/', 'front'], ['Prefix', '/api/', 'api']),
        rule('*.test', ['Prefix', '/x', 'wildcard']),
      ],
    }),
    ingress('b', {
      rules: [
        rule('shop.test', ['Exact', '/api', 'index'], ['Prefix', '/', 'latecomer']),
        rule(undefined, ['Prefix', '/any', 'hostless']),
      ],
    }),
    ingress('c', { defaultBackend: to('fallback') }),
  ];
  expect(findTarget(ingresses, host, path)?.backend.service?.name).toBe(expected);
});

test("another controller's Ingress is left alone", () => {
  const classes = [
    ['pinnace', 'pinnace.dev/ingress'],
    ['nginx', 'k8s.io/ingress-nginx'],
  ].map(([name, controller]) => ({
    apiVersion: 'networking.k8s.io/v1',
    kind: 'IngressClass',
    metadata: metadataOf(name!),
    spec: { controller },
  }));
  const ingresses = ['nginx', 'pinnace', 'missing'].map((name) => ingress(name, { ingressClassName: name }));
  expect(servedIngresses(ingresses, classes).map(({ metadata }) => metadata.name)).toEqual(['pinnace']);
});

describe('forwarding', () => {
  const host = '127.0.0.1';
  const backend = createServer((request, response) => {
    if (request.url === '/crash') request.socket.destroy();
    else void text(request).then((body) => response.end(JSON.stringify({ headers: request.headers, body })));
  });
  new WebSocketServer({ server: backend, path: '/socket' }).on('connection', (socket) =>
    socket.on('message', (data) => socket.send(data)),
  );
  let front: Server;
  let port: number;

  beforeAll(async () => {
    const balancers = [[await listen(backend, { host, port: 0 })], []].map(
      (ports) => new Balancer(loopbackRoute(ports), systemClock, () => true),
    );
    const gateway: Gateway = {
      clock: systemClock,
      log: pino({ level: 'silent' }),
      halfCloseTimeoutMs: 60_000,
      route: (_, path) => (path === '/missing' ? 404 : balancers[Number(path === '/empty')]!),
    };
    front = forwardFrom(createServer(), gateway);
    port = await listen(front, { host, port: 0 });
  });
  afterAll(() => [front, backend].forEach((server) => server.close()));

  function exchange(head: string, rest = 'Connection: close\r\n\r\n') {
    const socket = connect({ host, port });
    socket.write(`${head} HTTP/1.1\r\nHost: shop.test\r\n${rest}`);
    return text(socket);
  }

  test("the backend gets the body and the client's real address, not one that it claims", async () => {
    const reply = await fetch(`http://${host}:${port}/`, {
      method: 'POST',
      body: 'order',
      headers: { 'x-forwarded-for': '1.2.3.4' },
    });
    expect(await reply.json()).toMatchObject({
      body: 'order',
      headers: { 'x-forwarded-for': host, 'x-forwarded-proto': 'http' },
    });
  });

  test('a chunked body arrives whole', async () => {
    const rest = 'Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n';
    expect(await exchange('DELETE /', rest)).toContain('"body":"abc"');
  });

  test.each([
    ['/missing', 404],
    ['/empty', 503],
    ['/crash', 502],
    ['/public/%2e%2e/private', 400],
  ])('%s is answered with %i', async (path, status) => {
    expect(await exchange(`GET ${path}`)).toMatch(`HTTP/1.1 ${status} `);
  });

  test('a WebSocket carries messages both ways', async () => {
    const socket = new WebSocket(`ws://${host}:${port}/socket`);
    await once(socket, 'open');
    socket.send('ping');
    expect(String((await once(socket, 'message'))[0])).toBe('ping');
    socket.close();
  });

  test('a request that offers HTTP/2 is served as it is', async () => {
    const rest = 'Connection: Upgrade, close\r\nUpgrade: h2c\r\nContent-Length: 5\r\n\r\norder';
    expect(await exchange('POST /', rest)).toContain('"body":"order"');
  });

  test('an upgrade that the backend refuses opens no tunnel', async () => {
    const reply = await exchange(
      'GET /other',
      'Connection: Upgrade\r\nUpgrade: websocket\r\n\r\nGET /private HTTP/1.1\r\nHost: x\r\n\r\n',
    );
    expect(reply.match(/HTTP\/1.1 \d+/g)).toEqual(['HTTP/1.1 400']);
  });
});

describe('connections to backends', () => {
  const host = '127.0.0.1';

  /** Each reply is the backend's letter and the number of the connection that carried it. */
  async function startIngress() {
    const servers = ['a', 'b'].map((letter) => {
      const sockets: Socket[] = [];
      const server = createServer(({ url, socket }, response) => {
        const number = sockets.indexOf(socket) + 1;
        if (url === '/stale' && number === 1) socket.destroy();
        else setTimeout(() => response.end(letter + number), url === '/slow' ? 600 : 0);
      });
      return server.on('connection', (socket) => sockets.push(socket));
    });
    const ports = await Promise.all(servers.map((server) => listen(server, { host, port: 0 })));
    const forbidden = new Set<string>();
    const permits = (_: string, { port }: { port: number }) => !forbidden.has('ab'[ports.indexOf(port)]!);
    const balancer = new Balancer(loopbackRoute(ports), systemClock, permits);
    // No connection grows too old, however slow the machine.
    const clock: Clock = {
      ...systemClock,
      after: (ms, action) => (ms > 1000 ? () => {} : systemClock.after(ms, action)),
    };
    const front = forwardFrom(createServer(), {
      clock,
      log: pino({ level: 'silent' }),
      halfCloseTimeoutMs: 1,
      route: () => balancer,
    });
    const url = `http://${host}:${await listen(front, { host, port: 0 })}`;
    onTestFinished(() => [front, ...servers].forEach((server) => server.close().closeAllConnections()));
    async function visit(paths: string, init?: RequestInit) {
      const replies = [];
      for (const path of paths.split(' ')) replies.push(await (await fetch(url + path, init)).text());
      return replies.join(' ');
    }
    return { visit, forbidden };
  }

  test('they are used again, while each request takes its turn and meets the policy of the moment', async () => {
    const { visit, forbidden } = await startIngress();
    expect(await visit('/ '.repeat(30).trim())).toBe('a1 b1 '.repeat(15).trim());
    forbidden.add('a');
    expect(await visit('/ /')).toBe('b1 b1');
    forbidden.add('b');
    expect(await visit('/')).toMatch(/^503/);
  });

  test('a request with a body has one to itself', async () => {
    const { visit } = await startIngress();
    await visit('/ /');
    expect(await visit('/ / / /', { method: 'POST', body: 'order' })).toBe('a2 b2 a3 b3');
    expect(await visit('/ /')).toBe('a1 b1');
  });

  test('one that breaks costs no request, and one that is slow is waited for', async () => {
    const { visit } = await startIngress();
    expect(await visit('/ / /stale /slow')).toBe('a1 b1 a2 b1');
  });
});
