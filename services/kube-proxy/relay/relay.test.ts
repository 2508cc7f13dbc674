import { randomBytes } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { buffer, text } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { deferred } from '#process/deferred';
import { systemClock } from '#process/clock';
import { listen } from '#process/listen';
import { loopbackRoute } from '../samples.ts';
import { Balancer } from '../services/balancer.ts';
import { listenTcp } from './tcp.ts';
import { listenUdp } from './udp.ts';

const host = '127.0.0.1';
const options = { address: host, clock: systemClock, log: pino({ level: 'silent' }), halfCloseTimeoutMs: 60_000 };

async function backend(serve: (socket: Socket) => void): Promise<number> {
  const server = createServer({ allowHalfOpen: true }, (socket) => serve(socket.on('error', () => {})));
  onTestFinished(() => void server.close());
  return listen(server, { host, port: 0 });
}

async function proxyTo(ports: number[], settings: Partial<typeof options> = {}) {
  const balancer = new Balancer(loopbackRoute(ports), systemClock, () => true);
  const listener = await listenTcp(balancer, { ...options, ...settings });
  onTestFinished(() => listener.close());
  return { balancer, listener, open: () => connect({ host, port: listener.port, allowHalfOpen: true }) };
}

/** Nothing is meant to listen on this port, and the kernel never hands it out. */
const DEAD_PORT = 1;

test('a client that has finished sending still gets the whole reply', async () => {
  const { open } = await proxyTo([await backend((socket) => socket.pipe(socket))]);
  const sent = randomBytes(8 << 20);
  expect((await buffer(open().end(sent))).equals(sent)).toBe(true);
});

test('replies of any size arrive whole, though their readers stall', async () => {
  const replies = [1, 2047, 2048, 2049, 300_000, 24 << 20].map((bytes) => randomBytes(bytes));
  const port = await backend((socket) => socket.once('data', ([index]) => socket.end(replies[index!]!)));
  const { open } = await proxyTo([port]);
  const received = replies.map(async (_, index) => {
    const pieces: Buffer[] = [];
    for await (const piece of open().end(Buffer.of(index))) {
      pieces.push(piece);
      await nextTurn();
    }
    return Buffer.concat(pieces).equals(replies[index]!);
  });
  expect(await Promise.all(received)).not.toContain(false);
});

test('a backend that has finished sending still hears the client', async () => {
  const heard = deferred<string>();
  const { open } = await proxyTo([await backend((socket) => void text(socket.end()).then(heard.resolve))]);
  const client = open().resume();
  await once(client, 'end');
  client.end('afterwards');
  expect(await heard.promise).toBe('afterwards');
});

test('a client that does not read holds the backend up', async () => {
  const stalled = deferred<number>();
  const chunk = Buffer.alloc(1 << 20);
  const LIMIT_CHUNKS = 256;
  const port = await backend((socket) => {
    let written = 0;
    const timer = setTimeout(() => stalled.resolve(written), 300);
    const pump = () => {
      timer.refresh();
      if (++written < LIMIT_CHUNKS) socket.write(chunk, (error) => error ?? pump());
    };
    pump();
  });
  const client = (await proxyTo([port])).open();
  expect(await stalled.promise).toBeLessThan(LIMIT_CHUNKS / 2);
  client.destroy();
});

test('a backend that refuses is hidden', async () => {
  const { open } = await proxyTo([DEAD_PORT, await backend((socket) => socket.end('alive'))]);
  expect([await text(open()), await text(open()), await text(open())]).toEqual(['alive', 'alive', 'alive']);
});

test('with every backend dead the client is reset', async () => {
  await expect(text((await proxyTo([DEAD_PORT])).open())).rejects.toThrow('ECONNRESET');
});

test('a reset is passed on, and not turned into a clean end', async () => {
  const { open } = await proxyTo([await backend((socket) => socket.once('data', () => socket.resetAndDestroy()))]);
  const client = open();
  client.write('hello');
  await expect(text(client)).rejects.toThrow('ECONNRESET');
});

test('an open connection outlasts its endpoint and its Service', async () => {
  const { open, balancer, listener } = await proxyTo([await backend((socket) => socket.pipe(socket))]);
  const client = open();
  client.write('before');
  await once(client, 'data');
  balancer.update(loopbackRoute([]));
  listener.close();
  expect(await text(client.end('after'))).toBe('after');
});

test('clients that close are let go, though the backend never closes', async () => {
  const CLIENTS = 200;
  const released: Promise<unknown>[] = [];
  const port = await backend((socket) => {
    // Having read to the end, a socket learns of a reset only by writing. An empty write sends nothing.
    const probe = setInterval(() => socket.write(''), 20);
    released.push(new Promise((resolve) => socket.on('close', resolve)).then(() => clearInterval(probe)));
    socket.resume().write('hello');
  });
  const { open } = await proxyTo([port], { halfCloseTimeoutMs: 50 });
  for (let count = 0; count < CLIENTS; count++) {
    const client = open();
    await once(client, 'data');
    client.destroy();
  }
  expect(await Promise.all(released)).toHaveLength(CLIENTS);
});

test('a UDP client keeps its backend, until that leaves the Service', async () => {
  async function bound() {
    const socket = createSocket('udp4');
    onTestFinished(() => void socket.close());
    await once(socket.bind(0, host), 'listening');
    return socket;
  }
  const [client, ...backends] = await Promise.all([bound(), bound(), bound()]);
  const ports = backends.map((socket) => socket.address().port);
  for (const socket of backends)
    socket.on('message', (_, from) => socket.send(`${socket.address().port}`, from.port, host));
  const balancer = new Balancer(loopbackRoute(ports), systemClock, () => true);
  const listener = await listenUdp(balancer, options);
  onTestFinished(() => listener.close());
  async function ask() {
    client.send('who', listener.port, host);
    return Number(String((await once(client, 'message'))[0]));
  }
  expect([await ask(), await ask()]).toEqual([ports[0], ports[0]]);
  balancer.update(loopbackRoute(ports.slice(1)));
  expect(await ask()).toBe(ports[1]);
});
