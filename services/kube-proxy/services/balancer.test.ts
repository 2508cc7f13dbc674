import fc from 'fast-check';
import { expect, test } from 'vitest';
import { systemClock } from '#process/clock';
import { loopbackRoute } from '../samples.ts';
import { Balancer, type Permission } from './balancer.ts';

function setUp(ports: number[], affinitySeconds?: number, permits: Permission = () => true) {
  const time = { ms: 0 };
  const clock = { ...systemClock, monotonicMs: () => time.ms };
  const balancer = new Balancer(loopbackRoute(ports, { affinitySeconds }), clock, permits);
  const picks = (...clients: string[]) => clients.map((client) => balancer.choose(client)?.port);
  return { balancer, time, picks };
}

test('any N connections in a row reach N backends, though the table is rewritten between them', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 20 }), fc.nat(50), (count, earlier) => {
      const ports = Array.from({ length: count }, (_, at) => at + 1);
      const { balancer, picks } = setUp(ports);
      picks(...Array<string>(earlier).fill('a'));
      const chosen = ports.flatMap(() => {
        balancer.update(loopbackRoute(ports));
        return picks('a');
      });
      expect(new Set(chosen)).toEqual(new Set(ports));
    }),
  );
});

test('a client keeps its backend until it has been away for the timeout', () => {
  const { picks, time } = setUp([1, 2, 3], 10);
  expect(picks('a', 'b', 'a')).toEqual([1, 2, 1]);
  time.ms = 9999;
  expect(picks('a')).toEqual([1]);
  time.ms = 10_000;
  expect(picks('a', 'b')).toEqual([1, 3]);
});

test('a client whose backend leaves gets another, and keeps that', () => {
  const { balancer, picks } = setUp([1, 2, 3], 10);
  expect(picks('a')).toEqual([1]);
  balancer.update(loopbackRoute([2, 3], { affinitySeconds: 10 }));
  expect(picks('a', 'a')).toEqual([3, 3]);
});

test('a backend that failed sits out, and longer each time', () => {
  const { balancer, picks, time } = setUp([1, 2]);
  const failing = balancer.route.backends[0]!;
  balancer.failed(failing);
  expect(picks('a', 'a')).toEqual([2, 2]);
  time.ms = 250;
  expect(picks('a', 'a')).toEqual([1, 2]);
  balancer.failed(failing);
  time.ms = 500;
  expect(picks('a', 'a')).toEqual([2, 2]);
});

test('a backend that sits out is still tried when it is the only one', () => {
  const { balancer, picks } = setUp([1]);
  balancer.failed(balancer.route.backends[0]!);
  expect(picks('a')).toEqual([1]);
});

test('a client is sent only where its policy allows', () => {
  const { picks } = setUp([1, 2], undefined, (client, { port }) => client === 'friend' && port === 2);
  expect(picks('friend', 'friend', 'stranger')).toEqual([2, 2, undefined]);
});
