import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import type { Clock } from '#process/clock';
import { deferred } from '#process/deferred';
import type { ApiRequest } from '../request.ts';
import { PriorityLevel } from './priority-level.ts';
import { BULK_COST } from './work.ts';

function setUp() {
  const timers = new Map<() => void, number>();
  const clock: Clock = {
    nowMs: () => 0,
    monotonicMs: () => 0,
    after(delayMs, action) {
      timers.set(action, delayMs);
      return () => timers.delete(action);
    },
  };
  const level = new PriorityLevel(clock);
  level.configure({ type: 'Limited', limited: { limitResponse: { type: 'Queue' } } }, 10);
  const delivery = deferred();
  const take = async (cost: number) => level.take({ delivered: () => delivery.promise } as ApiRequest, 'flow', cost);
  async function pass(elapsedMs: number) {
    for (const [action, delayMs] of timers) if (delayMs <= elapsedMs) action();
    await nextTurn();
  }
  return { level, delivery, take, pass };
}

test('bulk requests take turns, and an ordinary one does not wait for them', async () => {
  const { level, take } = setUp();
  for (let count = 0; count < 20; count++) void take(BULK_COST);
  await take(1);
  expect([level.bulk.taken, level.bulk.waiting, level.ordinary.taken]).toEqual([2, 18, 1]);
});

test.each(['is delivered', 'is overdue'])('a bulk seat is kept until the reply %s', async (end) => {
  const { level, delivery, take, pass } = setUp();
  (await take(BULK_COST))();
  await pass(0);
  expect(level.bulk.taken).toBe(1);
  if (end === 'is delivered') delivery.resolve();
  await pass(end === 'is overdue' ? 1000 : 0);
  expect(level.bulk.taken).toBe(0);
});

test('a bulk request that never ends gives its seat to the next', async () => {
  const { level, take, pass } = setUp();
  await Promise.all([take(BULK_COST), take(BULK_COST)]);
  const next = take(BULK_COST);
  await pass(1000);
  await next;
  expect([level.bulk.taken, level.bulk.waiting]).toEqual([1, 0]);
});

test('a request that has waited too long is refused and leaves its queue', async () => {
  const { level, take, pass } = setUp();
  await Promise.all(Array.from({ length: 10 }, () => take(1)));
  const late = take(1).catch((error: unknown) => error);
  await pass(15_000);
  expect([await late, level.ordinary.waiting]).toMatchObject([{ code: 429, why: 'time-out' }, 0]);
});
