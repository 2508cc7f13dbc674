import { expect, test } from 'vitest';
import { ControllerRevision, StatefulSet } from '#api/kinds';
import type { StatefulSetSpec } from '#api/types';
import { aPod, DELETED, NOW_MS, type PodState, SELECTOR, stored, summary, templateWith } from '../fixtures.ts';
import { REVISION_LABEL } from './history.ts';
import { planStatefulSet } from './stateful-set.ts';

const [old, latest] = ['old', 'new'].map((name) =>
  stored(ControllerRevision, { metadata: { name }, data: { spec: { template: templateWith(name) } } }),
);

/** Each pod is `STATE`, `STATE old`, `STATE deleted`, or `-` for none. */
function plan(spec: Partial<StatefulSetSpec>, states: string[]) {
  const pods = states.flatMap((text, ordinal) => {
    const [state, note] = text.split(' ');
    const metadata = {
      name: `db-${ordinal}`,
      labels: { [REVISION_LABEL]: note === 'old' ? 'old' : 'new' },
      ...(note === 'deleted' && DELETED),
    };
    return state === '-' ? [] : aPod(state as PodState, metadata);
  });
  const set = stored(StatefulSet, {
    metadata: { name: 'db' },
    spec: { replicas: 3, selector: SELECTOR, template: templateWith('new'), ...spec },
    status: { replicas: 0, currentRevision: 'old' },
  });
  return planStatefulSet({
    set,
    pods,
    history: { latest: latest!, all: [old!, latest!] },
    findClaim: () => undefined,
    nowMs: NOW_MS,
  });
}

const parallel = { podManagementPolicy: 'Parallel' } as const;
const partition = { updateStrategy: { rollingUpdate: { partition: 2 } } };

test.for<[string, Partial<StatefulSetSpec>, string[], string[]]>([
  ['pods start one at a time', {}, [], ['create db-0']],
  ['a pod waits for those below it', {}, ['ready', 'unready'], []],
  ['Parallel starts all at once', parallel, ['unready'], ['create db-1', 'create db-2']],
  ['a pod that is still stopping has no successor', parallel, ['ready', 'ready deleted', 'ready'], []],
  ['a failed pod makes way', {}, ['ready', 'failed', 'ready'], ['delete db-1']],
  ['the highest pod is scaled away first', { replicas: 1 }, ['ready', 'ready', 'ready'], ['delete db-2']],
  ['scaling down waits for the last pod to go', { replicas: 1 }, ['ready', 'ready', 'ready deleted'], []],
  ['scaling down waits for an unhealthy pod that is to stay', { replicas: 2 }, ['ready', 'unready', 'ready'], []],
  ['an update goes from the top', {}, ['ready old', 'ready old', 'ready'], ['delete db-1']],
  ['an update waits for the last new pod', parallel, ['ready old', 'ready old', 'unready'], []],
  ['an update stops at the partition', partition, ['ready old', 'ready old', 'ready'], []],
  ['OnDelete replaces nothing', { updateStrategy: { type: 'OnDelete' } }, ['ready old', 'ready old', 'ready old'], []],
])('%s', ([, spec, states, writes]) => {
  expect(summary(plan(spec, states).writes)).toEqual(writes);
});

test('a pod below the partition comes back with the earlier template', () => {
  const { writes } = plan({ ...partition, ...parallel }, ['ready old', '-', '-']);
  expect(writes).toMatchObject(['old', 'new'].map((image) => ({ object: { spec: { containers: [{ image }] } } })));
});

test('the new revision becomes the current one when all its pods are Ready', () => {
  expect(plan({}, ['unready', 'ready', 'ready']).status?.currentRevision).toBe('old');
  expect(plan({}, ['ready', 'ready', 'ready']).status).toMatchObject({ currentRevision: 'new', currentReplicas: 3 });
});
