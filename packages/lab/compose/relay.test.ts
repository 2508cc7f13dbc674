import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { createRelay } from './relay.ts';

async function serve(server: Server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
  });
  return { host: '127.0.0.1', port: (server.address() as AddressInfo).port };
}

test('the relay keeps to one target while it lives, and hangs up when none does', async () => {
  const alive = new Set(['one', 'two']);
  const targets = [...alive].map(async (name) => ({
    address: await serve(createServer((socket) => socket.end(name))),
    isAlive: async () => alive.has(name),
  }));
  const relay = await serve(createRelay(await Promise.all(targets)));
  const ask = () => text(connect(relay));

  expect([await ask(), await ask()]).toEqual(['one', 'one']);
  alive.delete('one');
  expect(await ask()).toBe('two');
  alive.add('one');
  expect(await ask()).toBe('two');
  alive.clear();
  expect(await ask()).toBe('');
});
