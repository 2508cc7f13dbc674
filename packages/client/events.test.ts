import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { systemClock } from '#process/clock';
import { EventRecorder } from './events.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Records an event every `everyMs`, and says how many had been written after each. */
async function record(count: number, everyMs: number) {
  const written: string[] = [];
  const context: any = {
    client: { create: async (_, { message }) => written.push(message) },
    clock: systemClock,
    signal: new AbortController().signal,
  };
  const events = new EventRecorder(context, { component: 'test' });
  const progress: number[] = [];
  for (let index = 0; index < count; index++) {
    events.normal({ metadata: { name: 'web', uid: 'a' } }, 'Counted', String(index));
    await vi.advanceTimersByTimeAsync(everyMs);
    progress.push(written.length);
  }
  await vi.advanceTimersByTimeAsync(100);
  expect(written).toEqual(Array.from({ length: count }, (_, index) => String(index)));
  return progress;
}

test('events that come apart are each written before the next', async () => {
  expect(await record(3, 100)).toEqual([1, 2, 3]);
});

test('a burst of events is written when it is over, or after two seconds', async () => {
  const progress = await record(300, 10);
  expect(progress[190]).toBe(0);
  expect(progress[210]).toBeGreaterThanOrEqual(200);
});
