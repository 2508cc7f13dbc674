import { expect, test } from 'vitest';
import { type ApiError, conflict, unknownOutcome } from '#api/errors';
import { Pod } from '#api/kinds';
import { Client } from '#client/client';
import { systemClock } from '#process/clock';
import { pinnace } from '#rpc/generated/api';
import { sendBinding } from './binding.ts';
import { makePod } from './sandbox.ts';

/** Binds through an apiserver that fails in these ways and then accepts. The cache shows the pod bound after `seenAfter` calls. */
function bindThrough(failures: ApiError[], seenAfter = Infinity) {
  const sent: unknown[] = [];
  const client = new Client({
    call({ body }) {
      const failure = failures[sent.push(JSON.parse(String(body))) - 1];
      return failure
        ? Promise.reject(failure)
        : Promise.resolve(new pinnace.Reply({ code: 201, body: Buffer.from('{}') }));
    },
    close() {},
  });
  const context = { client, clock: systemClock, signal: new AbortController().signal };
  return { sent, outcome: sendBinding(context, makePod('web'), 'node-1', () => sent.length < seenAfter) };
}

const lost = unknownOutcome('the connection broke');

test('a binding whose reply was lost is sent again, for the same uid and node', async () => {
  const { sent, outcome } = bindThrough([lost]);
  const binding = { metadata: { uid: 'web' }, target: { name: 'node-1' } };
  expect([await outcome, sent]).toMatchObject([true, [binding, binding]]);
});

test('it is not sent again once the pod is seen bound', async () => {
  const { sent, outcome } = bindThrough([lost], 1);
  expect([await outcome, sent.length]).toEqual([false, 1]);
});

test('a refusal is not retried', async () => {
  await expect(bindThrough([conflict(Pod, 'web', 'already bound')]).outcome).rejects.toThrow('already bound');
});
