import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { systemClock } from '#process/clock';
import { deferred } from '#process/deferred';
import type { Etcd } from './etcd.ts';
import { Proposals } from './proposals.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const inTerm = (term: number) => ({ header: { raft_term: String(term) } });

/** A transaction that stalls in term 1, while reads get `probe`'s answer. */
async function stall(probe: () => Promise<any>) {
  const reply = deferred<unknown>();
  const replies = [Promise.resolve(inTerm(1)), reply.promise];
  const kv = { txn: () => replies.shift() };
  const etcd = {
    healthy: true,
    hasAlternatives: true,
    call: (_, send) => send({ kv }, {}),
    probe: async (_timeoutMs) => (await probe()).header,
  } as Etcd;
  const proposals = new Proposals(etcd, systemClock);
  await proposals.send({});
  const seen = { outcome: 'waiting' };
  proposals.send({}).then(
    () => (seen.outcome = 'committed'),
    (error: Error) => (seen.outcome = error.message),
  );
  await vi.advanceTimersByTimeAsync(2000);
  return { proposals, reply, seen };
}

test('a stalled transaction is given up when its member is silent', async () => {
  expect((await stall(() => Promise.reject(new Error('no answer')))).seen.outcome).toBe('no answer');
});

test('a stalled transaction is given up when there is another leader', async () => {
  expect((await stall(async () => inTerm(2))).seen.outcome).toBe('its leader has changed');
});

test('a transaction that is only slow is waited for, and no other is sent blindly meanwhile', async () => {
  const { proposals, reply, seen } = await stall(async () => inTerm(1));
  expect([seen.outcome, proposals.areAnswered]).toEqual(['waiting', false]);
  reply.resolve(inTerm(1));
  await vi.advanceTimersByTimeAsync(0);
  expect([seen.outcome, proposals.areAnswered]).toEqual(['committed', true]);
});
