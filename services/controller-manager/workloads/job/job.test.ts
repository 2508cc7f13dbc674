import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Job, type Pod } from '#api/kinds';
import { isDeleting } from '#api/meta';
import { isPodActive, isPodFinished } from '#api/pod-state';
import type { JobSpec } from '#api/types';
import type { Write } from '#client/plan';
import { aPod, applied, DELETED, NOW_MS, secondsAgo, STATUSES, stored, summary, templateWith } from '../../fixtures.ts';
import { formatIndexes, parseIndexes } from './completion-indexes.ts';
import { planJob } from './job.ts';
import { endOf } from './outcome.ts';
import { isTracked, TRACKING } from './tally.ts';

const aJob = (spec: Partial<JobSpec>) =>
  stored(Job, {
    metadata: { name: 'work' },
    spec: { template: templateWith('app:1', { restartPolicy: 'Never' }), ...spec },
  });
const plan = (job: Job, pods: Pod[]) => planJob({ job, pods, firstBackoffMs: 10_000, nowMs: NOW_MS });
const tracked = { finalizers: [TRACKING] };

function write(pods: Pod[], one: Write): Pod[] {
  if (one.verb === 'create') return applied(pods, one);
  const change = one.verb === 'delete' ? DELETED : { finalizers: undefined };
  return pods.map((pod) =>
    pod.metadata.uid === one.object.metadata.uid ? { ...pod, metadata: { ...pod.metadata, ...change } } : pod,
  );
}

test('each pod is counted once, wherever the controller dies and whenever finished pods are deleted', () => {
  const moves = fc.array(
    fc.tuple(fc.constantFrom('plan', 'plan', 'crash', 'succeeded', 'failed', 'delete'), fc.nat(20)),
    { maxLength: 80, size: 'max' },
  );
  const modes = fc.constantFrom<Partial<JobSpec>>(
    {},
    { completionMode: 'Indexed' },
    { completionMode: 'Indexed', backoffLimitPerIndex: 100 },
  );
  fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 8 }),
      fc.integer({ min: 1, max: 4 }),
      modes,
      moves,
      (completions, parallelism, mode, first) => {
        let job = aJob({ completions, parallelism, ...mode });
        let pods: Pod[] = [];
        const ended = { succeeded: 0, failed: 0 };
        const rest = Array.from({ length: 120 }, (_, at) => [at % 2 ? 'plan' : 'succeeded', 0] as const);
        for (const [move, choice] of [...first, ...rest]) {
          const pick = (some: Pod[]) => some[choice % some.length];
          if (move === 'plan' || move === 'crash') {
            const { writes = [], status = job.status } = plan(job, pods);
            pods = writes.filter((_, at) => move === 'plan' || (choice >> at) % 2).reduce(write, pods);
            if (move === 'plan') job = { ...job, status };
          } else if (move === 'delete') {
            Object.assign(pick(pods.filter(isPodFinished))?.metadata ?? {}, DELETED);
          } else {
            const pod = pick(pods.filter(isPodActive));
            if (pod) [pod.status, ended[move]] = [STATUSES[move], ended[move] + 1];
          }
          pods = pods.filter((pod) => isTracked(pod) || !isDeleting(pod));
          expect(pods.filter(isPodActive).length).toBeLessThanOrEqual(
            Math.min(parallelism, completions - ended.succeeded),
          );
        }
        expect(endOf(job)?.type).toBe('Complete');
        expect([job.status.succeeded, job.status.failed ?? 0, ended.succeeded]).toEqual([
          completions,
          ended.failed,
          completions,
        ]);
        expect(pods.filter(isTracked)).toEqual([]);
      },
    ),
  );
});

test('a failure holds back the next pod, unless the pod was disrupted', () => {
  const failed = aPod('failed', { creationTimestamp: secondsAgo(1) });
  expect(plan(aJob({}), [failed, failed])).toMatchObject({ writes: [], wakeAtMs: NOW_MS + 19_000 });
  const disrupted = {
    ...failed,
    status: { ...failed.status, conditions: [{ type: 'DisruptionTarget', status: 'True' }] },
  };
  expect(summary(plan(aJob({}), [disrupted]).writes)).toEqual(['create work-']);
});

test('an ignored failure is not counted', () => {
  const podFailurePolicy = {
    rules: [{ action: 'Ignore' as const, onPodConditions: [{ type: 'DisruptionTarget', status: 'True' }] }],
  };
  const pod = aPod('failed', { name: 'lost', ...tracked });
  pod.status = { ...pod.status, conditions: [{ type: 'DisruptionTarget', status: 'True' }] };
  const { writes, status } = plan(aJob({ backoffLimit: 0, podFailurePolicy }), [pod]);
  expect([summary(writes), status?.uncountedTerminatedPods, status?.conditions]).toEqual([
    ['patch lost', 'create work-'],
    {},
    undefined,
  ]);
});

test('the replacement policy says whether a pod that is stopping is waited for', () => {
  const stopping = aPod('ready', { ...tracked, ...DELETED });
  expect(summary(plan(aJob({ podReplacementPolicy: 'Failed' }), [stopping]).writes)).toEqual([]);
  expect(summary(plan(aJob({ podReplacementPolicy: 'TerminatingOrFailed' }), [stopping]).writes)).toEqual([
    'create work-',
  ]);
});

test('a Job that another controller manages is left alone', () => {
  expect(plan(aJob({ managedBy: 'example.com/queue' }), [])).toEqual({});
});

test('indexes are written as runs and read back the same', () => {
  expect(formatIndexes(new Set([7, 0, 1, 3, 4, 5]))).toBe('0,1,3-5,7');
  fc.assert(
    fc.property(fc.uniqueArray(fc.nat(30)), (indexes) => {
      expect(parseIndexes(formatIndexes(new Set(indexes)), 31)).toEqual(new Set(indexes));
    }),
  );
});
