import { randomBytes } from 'node:crypto';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { systemClock } from '#process/clock';
import { Committer } from './committer.ts';
import { Replica } from './replica.ts';
import { Transaction } from './transaction.ts';
import { Values } from './values.ts';
import { Versions } from './versions.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** `groups` has the size of each transaction that etcd got. */
function committerOnQuickEtcd() {
  const groups: number[] = [];
  const values = new Values(randomBytes(32));
  const replica = new Replica(new Versions(0), values, systemClock);
  async function txn({ success }) {
    groups.push(success.length);
    return { header: { revision: '0' }, responses: success.map(() => ({ response_txn: { succeeded: true } })) };
  }
  const etcd = { healthy: true, call: (_, send) => send({ kv: { txn } }, {}) };
  const committer = new Committer({ etcd, replica, values, clock: systemClock } as never);
  async function write(key: string, unhurried: boolean) {
    const transaction = new Transaction(replica);
    transaction.remove({ collection: 'leases', key });
    void committer.commit(transaction, unhurried);
    await vi.advanceTimersByTimeAsync(2);
  }
  return { groups, write };
}

test('unhurried writes wait a moment, and share one commit', async () => {
  const { groups, write } = committerOnQuickEtcd();
  await write('a', true);
  await write('b', true);
  expect(groups).toEqual([]);
  await vi.advanceTimersByTimeAsync(5);
  expect(groups).toEqual([2]);
});

test('any other write goes at once, and takes the unhurried ones along', async () => {
  const { groups, write } = committerOnQuickEtcd();
  await write('a', true);
  await write('b', false);
  expect(groups).toEqual([2]);
  await write('c', false);
  expect(groups).toEqual([2, 1]);
});
