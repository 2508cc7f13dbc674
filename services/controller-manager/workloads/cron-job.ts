import { parseSchedule } from '#api/cron';
import { CronJob, Job } from '#api/kinds';
import { controlledBy, isDeleting, lookUp } from '#api/meta';
import { toTime } from '#api/time';
import type { CronJobStatus } from '#api/types';
import { create, normal, type Plan, remove, warning, type Write } from '#client/plan';
import { type Controller, planEach } from '../controller.ts';
import { byControllerUid, controllerKeys } from '../indexes.ts';
import { unlessEmpty } from '../numbers.ts';
import { oldestFirst } from '../ordering.ts';
import { endOf } from './job/outcome.ts';

const SCHEDULED_FOR = 'batch.kubernetes.io/cronjob-scheduled-timestamp';
const MINUTE_MS = 60_000;

/** The last time in (sinceMs, nowMs] that is due. It searches back from now, so a long outage costs no more than a short one. */
export function lastDueMs(nextAfter: (ms: number) => number, sinceMs: number, nowMs: number): number | undefined {
  let dueMs = nextAfter(sinceMs);
  if (dueMs > nowMs) return undefined;
  if (nextAfter(dueMs) > nowMs) return dueMs;
  let backMs = 1000;
  while ((dueMs = nextAfter(Math.max(sinceMs, nowMs - backMs))) > nowMs) backMs *= 2;
  while (nextAfter(dueMs) <= nowMs) dueMs = nextAfter(dueMs);
  return dueMs;
}

/** A Job is named after its time, so one time cannot be served twice. */
function createJob(cronJob: CronJob, dueMs: number): Write {
  const { metadata: { labels, annotations } = {}, spec } = cronJob.spec.jobTemplate;
  const metadata = {
    namespace: cronJob.metadata.namespace,
    name: jobName(cronJob, dueMs),
    labels,
    annotations: { ...annotations, [SCHEDULED_FOR]: toTime(dueMs) },
    ownerReferences: [controlledBy(CronJob, cronJob)],
  };
  return create(
    Job,
    { metadata, spec },
    {
      event: (name) => normal('SuccessfulCreate', `Created job ${name}`),
      happening: { what: 'job-created', message: `it was due at ${toTime(dueMs)}` },
    },
  );
}

const jobName = ({ metadata }: CronJob, dueMs: number): string => `${metadata.name}-${Math.floor(dueMs / MINUTE_MS)}`;

const deleteJob = (job: Job): Write =>
  remove(
    Job,
    job,
    { event: (name) => normal('SuccessfulDelete', `Deleted job ${name}`) },
    { propagationPolicy: 'Background' },
  );

function trimHistory({ spec }: CronJob, jobs: readonly Job[]): Write[] {
  const limits = { Complete: spec.successfulJobsHistoryLimit, Failed: spec.failedJobsHistoryLimit };
  return Object.entries(limits).flatMap(([type, limit = Infinity]) => {
    const ended = oldestFirst(jobs.filter((job) => endOf(job)?.type === type && !isDeleting(job)));
    return ended.slice(0, Math.max(0, ended.length - limit)).map(deleteJob);
  });
}

const latest = (times: (string | undefined)[]): string | undefined =>
  times
    .filter(Boolean)
    .toSorted((one = '', other = '') => one.localeCompare(other))
    .at(-1);

function summarize({ status }: CronJob, jobs: readonly Job[], active: readonly Job[]): CronJobStatus {
  const references = active.map(({ apiVersion, kind, metadata: { namespace, name, uid } }) => ({
    apiVersion,
    kind,
    namespace,
    name,
    uid,
  }));
  return {
    active: unlessEmpty(references),
    lastScheduleTime: latest([
      status.lastScheduleTime,
      ...jobs.map(({ metadata }) => lookUp(metadata.annotations, SCHEDULED_FOR)),
    ]),
    lastSuccessfulTime: latest([status.lastSuccessfulTime, ...jobs.map((job) => job.status.completionTime)]),
  };
}

export function planCronJob(cronJob: CronJob, jobs: readonly Job[], nowMs: number): Plan<CronJob> {
  const { spec, metadata } = cronJob;
  const active = oldestFirst(jobs.filter((job) => !endOf(job) && !isDeleting(job)));
  const status = summarize(cronJob, jobs, active);
  const schedule = parseSchedule(spec.schedule);
  // A Job may be the only record that its time was served, so it stays until the stored status has that.
  const writes = status.lastScheduleTime === cronJob.status.lastScheduleTime ? trimHistory(cronJob, jobs) : [];
  if (!schedule || spec.suspend || isDeleting(cronJob)) return { writes, status };

  const nextAfter = (ms: number): number => schedule(ms, spec.timeZone) ?? Infinity;
  const dueMs = lastDueMs(nextAfter, Date.parse(status.lastScheduleTime ?? metadata.creationTimestamp), nowMs);
  const waiting = {
    writes,
    status,
    wakeAtMs: nextAfter(dueMs ?? Date.parse(status.lastScheduleTime ?? metadata.creationTimestamp)),
  };
  if (dueMs === undefined || jobs.some((job) => job.metadata.name === jobName(cronJob, dueMs))) return waiting;
  // The deadline is in whole seconds, so a timer that fires a moment late still meets one of zero.
  if (Math.floor((nowMs - dueMs) / 1000) > (spec.startingDeadlineSeconds ?? Infinity)) {
    return { ...waiting, events: [warning('MissSchedule', `Missed scheduled time to start a job: ${toTime(dueMs)}`)] };
  }
  if (active.length > 0 && spec.concurrencyPolicy === 'Replace') return { ...waiting, writes: active.map(deleteJob) };
  if (active.length > 0 && spec.concurrencyPolicy === 'Forbid') {
    const why = 'Not starting job because prior execution is running and concurrency policy is Forbid';
    return { ...waiting, events: [normal('JobAlreadyActive', why)] };
  }
  return {
    ...waiting,
    writes: [createJob(cronJob, dueMs)],
  };
}

export const cronJobController: Controller = {
  name: 'cronjob-controller',
  wire(context) {
    const jobs = context.informers.of(Job);
    return planEach(context, CronJob, (cronJob, nowMs) =>
      planCronJob(cronJob, jobs.index(byControllerUid)(cronJob.metadata.uid), nowMs),
    ).watch(jobs, (job) => controllerKeys(CronJob.kind, job));
  },
};
