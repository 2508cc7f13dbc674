import { expect, onTestFinished, test, vi } from 'vitest';
import { systemClock } from '#process/clock';
import { Collection } from '../storage/collection.ts';
import { Entry } from '../storage/entry.ts';
import { Watch } from './watch.ts';

function watched(bytes = 2 ** 20) {
  const collection = new Collection(0);
  const resource: any = {
    collection,
    api: { clock: systemClock },
    retirement: new AbortController(),
    present: async (entries) => entries.map(({ json }) => json),
  };
  const filter = { prefix: '', pin: undefined, selects: false, matches: () => true };
  const json = Buffer.alloc(bytes);
  let version = 0;
  const write = (count) => {
    while (count-- > 0) collection.apply('key', ++version, new Entry('key', version, json));
  };
  return { write, batches: new Watch(resource, filter, 0, 60_000).batches() };
}

test('a watcher that falls too far behind gets an error, and never a later event', async () => {
  const { write, batches } = watched();
  write(3);
  const versions = [(await batches.next()).value.version];
  write(300);
  await expect(async () => {
    for await (const batch of batches) versions.push(batch.version);
  }).rejects.toThrow('reads too slowly');
  expect(versions).toEqual([1, 2, 3]);
});

test('a lone change is sent at once, and a stream of them shares batches and loses none', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const { write, batches } = watched(10);
  const sizes: number[] = [];
  void (async () => {
    for await (const batch of batches) sizes.push('events' in batch ? batch.events.length : 0);
  })();
  write(1);
  await vi.advanceTimersByTimeAsync(0);
  expect(sizes).toEqual([1]);
  for (let ms = 0; ms < 1000; ms++) {
    write(1);
    await vi.advanceTimersByTimeAsync(1);
  }
  await vi.advanceTimersByTimeAsync(10);
  expect(sizes.reduce((sum, size) => sum + size)).toBe(1001);
  expect(sizes.length).toBeLessThan(130);
  expect(Math.max(...sizes)).toBeLessThanOrEqual(11);
});
