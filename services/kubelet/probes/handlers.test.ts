import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { HTTPGetAction } from '#api/types';
import { systemClock } from '#process/clock';
import type { Runtime } from '../runtime/runtime.ts';
import { hookSucceeded, runHandler } from './handlers.ts';

const server = createServer(({ url = '', headers }, response) => {
  const [, verb, rest] = /^\/(\w*)\/?(.*)/.exec(url) ?? [];
  if (verb === 'redirect') response.writeHead(302, { location: rest || '/redirect' }).end();
  else if (verb === 'host') response.writeHead(headers.host === rest ? 200 : 400).end();
  else if (verb !== 'hang') response.writeHead(Number(verb)).end();
});
beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening').then(() => {}));
afterAll(() => void server.close());

function get(action: Omit<HTTPGetAction, 'port'>, timeoutSeconds = 30) {
  const httpGet = { ...action, port: (server.address() as AddressInfo).port };
  const target = { runId: '', container: { name: 'app' }, podIP: '127.0.0.1' };
  return runHandler(
    { runtime: {} as Runtime, clock: systemClock },
    { httpGet },
    target,
    timeoutSeconds,
    new AbortController().signal,
  );
}

test.each([
  ['/204', 'success'],
  ['304', 'success'],
  ['/500', 'failure'],
  ['/redirect//500', 'failure'],
  ['/redirect/http://elsewhere.invalid/500', 'success'],
  ['/redirect', 'failure'],
])('an HTTP probe of %s is a %s', async (path, result) => {
  expect((await get({ path })).result).toBe(result);
});

test('a probe can name the host that it asks for', async () => {
  expect((await get({ path: '/host/shop', httpHeaders: [{ name: 'Host', value: 'shop' }] })).result).toBe('success');
});

test('silence fails a probe and a hook, and an error status only a probe', async () => {
  const silence = await get({ path: '/hang' }, 0.05);
  expect([silence.result, hookSucceeded(silence), hookSucceeded(await get({ path: '/500' }))]).toEqual([
    'failure',
    false,
    true,
  ]);
});
