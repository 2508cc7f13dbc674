import { expect, test } from 'vitest';
import { forbidden } from '#api/errors';
import { Pod, ReplicaSet } from '#api/kinds';
import { carryOut, type Reporters } from './carry-out.ts';
import { Client } from './client.ts';
import { create, type Plan } from './plan.ts';
import type { Attempt } from './runner.ts';
import type { Call } from './session.ts';

const set = {
  kind: 'ReplicaSet',
  metadata: { name: 'web', uid: 'a', resourceVersion: '1' },
  status: { replicas: 0 },
} as ReplicaSet;
const pods = (count: number) =>
  Array.from({ length: count }, () => create(Pod, { metadata: {}, spec: { containers: [] } }));

/** Carries a plan out against an apiserver that has room for so many pods, and at which the set has version 2. */
async function sentFor(plan: Plan<ReplicaSet>, room = Infinity) {
  const sent: { verb: string; status?: unknown }[] = [];
  async function call({ verb, body }: Call) {
    sent.push({ verb: verb!, status: body && JSON.parse(String(body)).status });
    const refused = verb === 'create' && room-- <= 0;
    const answer = refused
      ? forbidden(Pod, 'web', 'exceeded quota').toStatus()
      : { metadata: { name: 'web', resourceVersion: '2' } };
    return { code: refused ? 403 : 200, body: Buffer.from(JSON.stringify(answer)), changedAt: 2 };
  }
  const attempt = { client: new Client({ call, close() {} } as never), nowMs: 0, wakeAt() {} } as Attempt;
  const reporters = { events: { warning() {} }, timeline: {} } as unknown as Reporters;
  const failed = await carryOut(reporters, attempt, ReplicaSet, set, plan).then(
    () => false,
    () => true,
  );
  return { sent, failed };
}

test('a refusal stops a thousand creates at the batch that it is in, and shows in the status', async () => {
  const { sent, failed } = await sentFor(
    { writes: pods(1000), status: { replicas: 1 }, statusIfRefused: () => ({ replicas: 2 }) },
    2,
  );
  expect(sent.filter(({ verb }) => verb === 'create')).toHaveLength(1 + 4);
  expect([sent.at(-1), failed]).toEqual([{ verb: 'update', status: { replicas: 2 } }, true]);
});

test('without a refusal every create is sent, and a status that has not changed is not', async () => {
  const { sent, failed } = await sentFor({ writes: pods(1000), status: { replicas: 0, readyReplicas: undefined } });
  expect([sent.map(({ verb }) => verb), failed]).toEqual([Array(1000).fill('create'), false]);
});

test('a plan that needs a current subject is dropped when the subject has changed', async () => {
  expect((await sentFor({ writes: pods(1), onlyIfCurrent: true })).sent).toEqual([{ verb: 'get' }]);
});
