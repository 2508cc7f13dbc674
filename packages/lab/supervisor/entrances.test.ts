import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { deferred } from '#process/deferred';
import { listen } from '#process/listen';
import { keepEntrancesOpen } from './entrances.ts';

/** Two running nodes, of which the first is not ready. `routes` has where the load balancers' route has pointed. */
async function labWithUnreadyNode(hasCuts: boolean) {
  const hosts = await Promise.all(
    Object.entries({ 'node-1': 503, 'node-2': 200 }).map(async ([name, code]) => {
      const server = createServer((_, response) => response.writeHead(code, { connection: 'close' }).end());
      await listen(server, { host: '127.0.0.1', port: 0 });
      onTestFinished(() => void server.close());
      const plan = { healthAddress: `127.0.0.1:${(server.address() as any).port}` };
      return { host: { name, processes: ['kube-proxy'] }, agent: { process: () => ({ state: 'running', plan }) } };
    }),
  );
  let nowMs = 0;
  let asleep = deferred<{ delayMs: number; wake: () => void }>();
  const clock = { monotonicMs: () => nowMs, after: (delayMs, wake) => (asleep.resolve({ delayMs, wake }), () => {}) };
  async function passUntil(untilMs: number) {
    for (let timer = await asleep.promise; nowMs < untilMs; timer = await asleep.promise) {
      asleep = deferred();
      nowMs += timer.delayMs;
      timer.wake();
    }
  }
  const routes: string[] = [];
  const ground = { routeLoadBalancers: async ({ name }) => void routes.push(name) };
  const options = { ground, clock, signal: new AbortController().signal };
  await keepEntrancesOpen({ hosts, hasCuts, options } as never);
  return { routes, passUntil };
}

test("the load balancers' route leaves an unready node at once when the lab has cut links", async () => {
  const { routes, passUntil } = await labWithUnreadyNode(true);
  await passUntil(500);
  expect(routes).toEqual(['node-1', 'node-2']);
});

test('in a calm lab it does so a little later, and then stays', async () => {
  const { routes, passUntil } = await labWithUnreadyNode(false);
  await passUntil(2000);
  expect(routes).toEqual(['node-1']);
  await passUntil(2500);
  expect(routes).toEqual(['node-1', 'node-2']);
  await passUntil(10_000);
  expect(routes).toEqual(['node-1', 'node-2']);
});
