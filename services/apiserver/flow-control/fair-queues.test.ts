import fc from 'fast-check';
import { expect, test } from 'vitest';
import { dealHand, FairQueues } from './fair-queues.ts';

const shape = { queues: 1024, handSize: 1, queueLengthLimit: 1000 };

test('a hand has as many different queues as it should, and a flow always gets the same one', () => {
  fc.assert(
    fc.property(fc.string(), fc.integer({ min: 1, max: 8 }), fc.nat(120), (flow, size, spare) => {
      const hand = dealHand(flow, size + spare, size);
      expect(new Set(hand.filter((queue) => queue >= 0 && queue < size + spare)).size).toBe(size);
      expect(dealHand(flow, size + spare, size)).toEqual(hand);
    }),
  );
});

test('two busy flows are served the same cost, give or take one request', () => {
  const costs = fc.array(fc.integer({ min: 1, max: 100 }), { minLength: 1, maxLength: 50 });
  fc.assert(
    fc.property(costs, costs, (one, other) => {
      const queues = new FairQueues<() => void>();
      const flows = [one, other].map((list, index) => {
        const flow = { served: 0, left: list.length };
        for (const cost of list)
          queues.add(
            shape,
            `flow-${index}`,
            () => Object.assign(flow, { served: flow.served + cost, left: flow.left - 1 }),
            cost,
          );
        return flow;
      });
      while (flows.every(({ left }) => left > 0)) {
        queues.take()!();
        expect(Math.abs(flows[0]!.served - flows[1]!.served)).toBeLessThanOrEqual(Math.max(...one, ...other));
      }
    }),
  );
});

test('a flow gets no credit for having been idle', () => {
  const queues = new FairQueues<string>();
  const add = (flow: string) => Array.from({ length: 10 }, () => queues.add(shape, flow, flow, 1));
  add('early');
  for (let turn = 0; turn < 6; turn++) queues.take();
  add('late');
  expect(Array.from({ length: 4 }, () => queues.take())).toContain('early');
});

test('a full hand takes no more, until a request is withdrawn', () => {
  const queues = new FairQueues<number>();
  const add = (item: number) => queues.add({ queues: 8, handSize: 2, queueLengthLimit: 1 }, 'flow', item, 1);
  const [withdraw] = [add(1), add(2)];
  expect(add(3)).toBeUndefined();
  withdraw?.();
  add(4);
  expect([queues.take(), queues.take(), queues.take()].sort()).toEqual([2, 4, undefined]);
});
