import { expect, onTestFinished, test, vi } from 'vitest';
import { systemClock } from '#process/clock';
import { Upkeep } from './upkeep.ts';

const QUOTA_BYTES = 1_000_000;

test('etcd is measured after writes and while it is half full, and otherwise left alone', async () => {
  vi.useFakeTimers();
  const stop = new AbortController();
  onTestFinished(() => void (stop.abort(), vi.useRealTimers()));
  const status = vi.fn(async () => ({ dbSize: '1000' }));
  const etcd: any = { call: (_, send) => send({ maintenance: { status } }) };
  const replica: any = { version: 0, receivedBytes: 0 };
  const context: any = { clock: systemClock, signal: stop.signal };
  void new Upkeep(context, etcd, replica, { compactionIntervalMs: Infinity, quotaBytes: QUOTA_BYTES }).run();
  const measuresAfter = async (writtenBytes: number) => {
    replica.receivedBytes += writtenBytes;
    await vi.advanceTimersByTimeAsync(10_000);
    return status.mock.calls.length;
  };

  expect([await measuresAfter(0), await measuresAfter(600), await measuresAfter(600)]).toEqual([1, 1, 2]);
  status.mockResolvedValue({ dbSize: String(QUOTA_BYTES * 0.6) });
  expect(await measuresAfter(1000)).toBeGreaterThan(5);
});
