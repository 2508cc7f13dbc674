import { conditionHolds, withCondition } from '#api/conditions';
import { Job, Pod } from '#api/kinds';
import { controllerOf, isDeleting, keyOf } from '#api/meta';
import { isPodActive, isPodFinished } from '#api/pod-state';
import { toTime } from '#api/time';
import type { JobCondition, JobStatus } from '#api/types';
import { normal, type Plan, remove, soonest, warning } from '#client/plan';
import { type Controller, planEach, planMarked, together } from '../../controller.ts';
import { byControllerUid, controllerKeys, existenceOnly } from '../../indexes.ts';
import { count, unlessZero } from '../../numbers.ts';
import { planEachOwner } from '../ownership.ts';
import { countReady, countsDifferently, deletePod, restartsOf } from '../pods.ts';
import { deadlineMs, decideOutcome, endOf, type Outcome, storedOutcome } from './outcome.ts';
import { type JobView, staff } from './staffing.ts';
import { isTracked, tally, untrack } from './tally.ts';

const isOurs = ({ spec: { managedBy = 'kubernetes.io/job-controller' } }: Job): boolean =>
  managedBy === 'kubernetes.io/job-controller';

function withJobCondition(status: JobStatus, condition: Outcome & Partial<JobCondition>, nowMs: number): JobStatus {
  const { type, reason, message, status: holds = 'True' } = condition;
  const next = { type, status: holds, reason, message, lastProbeTime: toTime(nowMs) };
  return { ...status, conditions: withCondition(status.conditions, next, nowMs) };
}

/** Starts the Job's clock, and notes suspension and resumption. Resuming restarts the clock. */
function noteSuspension({ spec: { suspend = false } }: Job, status: JobStatus, nowMs: number): Plan<Job> {
  if (suspend === conditionHolds(status.conditions, 'Suspended')) {
    return { status: suspend ? status : { startTime: toTime(nowMs), ...status } };
  }
  const [word, holds] = suspend ? ['Suspended', 'True'] : ['Resumed', 'False'];
  const message = `Job ${word.toLowerCase()}`;
  const started = suspend ? status : { ...status, startTime: toTime(nowMs) };
  return {
    status: withJobCondition(started, { type: 'Suspended', status: holds, reason: `Job${word}`, message }, nowMs),
    events: [normal(word, message)],
  };
}

function finish(outcome: Outcome, status: JobStatus, nowMs: number): Plan<Job> {
  if (outcome.type === 'FailureTarget') {
    const events = [warning(outcome.reason ?? '', outcome.message ?? '')];
    return { status: withJobCondition(status, { ...outcome, type: 'Failed' }, nowMs), events };
  }
  const completed = { startTime: toTime(nowMs), ...status, completionTime: toTime(nowMs) };
  const events = [normal('Completed', 'Job completed')];
  return { status: withJobCondition(completed, { ...outcome, type: 'Complete' }, nowMs), events };
}

export function planJob(view: JobView): Plan<Job> {
  const { job, pods, nowMs } = view;
  if (!isOurs(job)) return {};
  if (endOf(job) || isDeleting(job)) return { writes: pods.filter(isTracked).map(untrack) };

  const outcome = storedOutcome(job);
  const counted = tally(job, pods, !outcome ? 'open' : outcome.type === 'FailureTarget' ? 'failure' : 'success');
  const active = pods.filter(isPodActive);
  const terminating = count(pods, (pod) => isDeleting(pod) && !isPodFinished(pod));
  const status = {
    ...job.status,
    ...counted.status,
    active: unlessZero(active.length),
    ready: countReady(active),
    terminating,
  };
  if (outcome) {
    if (pods.every((pod) => isPodFinished(pod) && !isTracked(pod))) return finish(outcome, status, nowMs);
    return { writes: [...counted.writes, ...active.map((pod) => deletePod(pod, 'its Job is ending'))], status };
  }
  const decided = decideOutcome(job, counted, active, nowMs);
  if (decided) return { writes: counted.writes, status: withJobCondition(status, decided, nowMs) };

  const { writes = [], wakeAtMs } = staff(view, counted);
  return {
    ...noteSuspension(job, status, nowMs),
    writes: [...counted.writes, ...writes],
    wakeAtMs: soonest([wakeAtMs, deadlineMs(job)]),
  };
}

const matters = (now: Pod, before: Pod): boolean =>
  countsDifferently(now, before) || isTracked(now) !== isTracked(before) || restartsOf(now) !== restartsOf(before);

const jobs: Controller['wire'] = (context) =>
  planEachOwner(
    context,
    { kind: Job, childKind: Pod, selectorOf: ({ spec }) => spec.selector, matters },
    (job, pods, nowMs) => planJob({ job, pods, firstBackoffMs: context.flags['job-backoff'], nowMs }),
  );

/** Nothing will count a pod whose Job is gone, and the finalizer would keep it for ever. */
const abandonedPods: Controller['wire'] = (context) => {
  const [all, pods] = [context.informers.of(Job), context.informers.of(Pod)];
  const isAbandoned = (pod: Pod): boolean =>
    isTracked(pod) &&
    !controllerKeys(Job.kind, pod).some((key) => all.get(key)?.metadata.uid === controllerOf(pod)?.uid);
  const keysOf = (pod: Pod): string[] => (isAbandoned(pod) ? [keyOf(pod.metadata)] : []);
  return planMarked(context, Pod, (pod) => ({ writes: isAbandoned(pod) ? [untrack(pod)] : [] }))
    .watch(pods, keysOf)
    .watch(all, ({ metadata }) => pods.index(byControllerUid)(metadata.uid).flatMap(keysOf), existenceOnly);
};

export const jobController = together('job-controller', jobs, abandonedPods);

export function planExpiry(job: Job, nowMs: number): Plan<Job> {
  const endedAt = endOf(job)?.lastTransitionTime;
  if (!endedAt || isDeleting(job)) return {};
  const dueMs = Date.parse(endedAt) + (job.spec.ttlSecondsAfterFinished ?? Infinity) * 1000;
  if (nowMs < dueMs) return { wakeAtMs: dueMs };
  return { writes: [remove(Job, job, {}, { propagationPolicy: 'Foreground' })], onlyIfCurrent: true };
}

export const jobExpiryController: Controller = {
  name: 'ttl-after-finished-controller',
  wire: (context) => planEach(context, Job, planExpiry),
};
