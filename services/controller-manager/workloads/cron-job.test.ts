import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CronJob, Job } from '#api/kinds';
import type { CronJobSpec } from '#api/types';
import { NOW_MS, secondsAgo, stored, summary, templateWith } from '../fixtures.ts';
import { lastDueMs, planCronJob } from './cron-job.ts';

const spec = { template: templateWith('app:1') };
const job = (name: string, type?: string) =>
  stored(Job, { metadata: { name }, spec, status: { conditions: type ? [{ type, status: 'True' }] : [] } });
const AT_NOON = `create report-${NOW_MS / 60_000}`;

function plan(given: Partial<CronJobSpec>, jobs: Job[] = []) {
  const cronJob = stored(CronJob, {
    metadata: { name: 'report' },
    spec: { schedule: '0 * * * *', jobTemplate: { spec }, ...given },
    status: { lastScheduleTime: secondsAgo(3600) },
  });
  return planCronJob(cronJob, jobs, NOW_MS + 30_000);
}

test.for<[string, Partial<CronJobSpec>, Job[], string[]]>([
  ['a time that is due starts a Job', {}, [job('running')], [AT_NOON]],
  ['a suspended CronJob starts none', { suspend: true }, [], []],
  ['a time past its deadline is skipped', { startingDeadlineSeconds: 29 }, [], []],
  ['Forbid waits for the running Job', { concurrencyPolicy: 'Forbid' }, [job('running')], []],
  ['Replace deletes the running Job first', { concurrencyPolicy: 'Replace' }, [job('running')], ['delete running']],
  ['the schedule is read in its time zone', { schedule: '0 21 * * *', timeZone: 'Asia/Tokyo' }, [], [AT_NOON]],
  [
    'only the latest ended Jobs are kept',
    { suspend: true, successfulJobsHistoryLimit: 1, failedJobsHistoryLimit: 0 },
    [job('a', 'Complete'), job('b', 'Complete'), job('c', 'Failed')],
    ['delete a', 'delete c'],
  ],
])('%s', ([, given, jobs, writes]) => {
  expect(summary(plan(given, jobs).writes)).toEqual(writes);
});

test('it wakes at the next time', () => {
  expect(plan({}).wakeAtMs).toBe(NOW_MS + 3_600_000);
});

test('the last time that is due is found in few steps however many were missed', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 5000 }), fc.nat(2 ** 31), (minutes, outageSeconds) => {
      const [periodMs, sinceMs] = [minutes * 60_000, NOW_MS - outageSeconds * 1000];
      let steps = 0;
      const nextAfter = (ms: number) => (steps++, (Math.floor(ms / periodMs) + 1) * periodMs);
      const expected = Math.floor(NOW_MS / periodMs) * periodMs;
      expect(lastDueMs(nextAfter, sinceMs, NOW_MS)).toBe(expected > sinceMs ? expected : undefined);
      expect(steps).toBeLessThan(40);
    }),
  );
});
