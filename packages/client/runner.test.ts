import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { unknownOutcome } from '#api/errors';
import { Pod } from '#api/kinds';
import { systemClock } from '#process/clock';
import { deferred } from '#process/deferred';
import { Client } from './client.ts';
import { Runner } from './runner.ts';

/** A runner whose every attempt makes one write, and whose cache shows a write only when the test says so. */
async function startRunner(call) {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const shown = deferred();
  const showWrite = vi.fn(() => shown.promise);
  const context: any = {
    client: new Client({ call, close() {} }),
    informers: { synced: async () => {}, showWrite },
    clock: systemClock,
    log: { warn() {}, debug() {} },
    signal: stop.signal,
  };
  const reconcile = vi.fn((name, { client }) => client.create(Pod, { metadata: { name } }));
  const runner = new Runner(context, { name: 'test', reconcile });
  await runner.start();
  return { runner, reconcile, showWrite, shown };
}

test.each([
  ['its write', async () => ({ code: 201, body: Buffer.from('{}'), changedAt: 7 }), 7],
  ['whatever became of a write with a lost reply', () => Promise.reject(unknownOutcome('lost')), undefined],
])('a key is held until the cache shows %s', async (_, call, changedAt) => {
  const { runner, reconcile, showWrite, shown } = await startRunner(call);
  runner.mark('a');
  await vi.waitFor(() => expect(showWrite).toHaveBeenCalledWith(Pod, changedAt));

  runner.mark('a');
  runner.mark('b');
  await vi.waitFor(() => expect(reconcile).toHaveBeenCalledWith('b', expect.anything()));
  await nextTurn();
  expect(reconcile.mock.calls.map(([key]) => key)).toEqual(['a', 'b']);

  shown.resolve();
  await vi.waitFor(() => expect(reconcile.mock.calls[2]?.[0]).toBe('a'));
});
