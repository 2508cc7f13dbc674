import { parseSchedule } from '#api/cron';
import { CronJob } from '#api/kinds';
import type { CronJobSpec } from '#api/types';
import { defineResource } from '../../registry/definition.ts';
import {
  ageColumn,
  ageOf,
  containerColumns,
  countColumn,
  NONE,
  showFlag,
  showSelector,
  textColumn,
  wideColumn,
} from '../columns.ts';
import { podSpecWarnings } from '../pod-spec/warnings.ts';
import { checking, type Field } from '../validation/field.ts';
import { applyJobTemplateDefaults, checkJobSpec } from './job-spec.ts';

/** Its Jobs' names are eleven characters longer, and must fit in a label. */
const MAX_NAME_LENGTH = 52;

function isTimeZone(timeZone: string): boolean {
  try {
    return /^[A-Z]/.test(timeZone) && Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

function checkSpec(spec: Field<CronJobSpec>): void {
  const schedule = spec.at('schedule').required();
  if (schedule.value?.includes('TZ'))
    schedule.invalid('cannot use TZ or CRON_TZ in schedule, use timeZone field instead');
  else schedule.must(parseSchedule, 'must be five cron fields, as in "*/5 * * * *", or a word such as @hourly');
  spec.at('timeZone').must(isTimeZone, 'unknown time zone');
  spec.at('concurrencyPolicy').oneOf('Allow', 'Forbid', 'Replace');
  for (const key of ['startingDeadlineSeconds', 'successfulJobsHistoryLimit', 'failedJobsHistoryLimit'] as const)
    spec.at(key).atLeast(0);
  const job = spec.at('jobTemplate').at('spec');
  checkJobSpec(job);
  job.at('selector').unchanged(undefined, '`selector` will be auto-generated');
  if (job.value.manualSelector) job.child('manualSelector', 'true').oneOf('nil', 'false');
}

export const cronJobs = defineResource(CronJob, {
  shortNames: ['cj'],
  categories: ['all'],
  generation: true,
  applyDefaults({ spec }) {
    spec.concurrencyPolicy ??= 'Allow';
    spec.suspend ??= false;
    spec.successfulJobsHistoryLimit ??= 3;
    spec.failedJobsHistoryLimit ??= 1;
    applyJobTemplateDefaults(spec.jobTemplate.spec);
  },
  validate: checking((cronJob) => {
    cronJob
      .at('metadata')
      .at('name')
      .must(({ length }) => length <= MAX_NAME_LENGTH, `must be no more than ${MAX_NAME_LENGTH} characters`);
    checkSpec(cronJob.at('spec'));
  }),
  warnings: ({ spec }) => podSpecWarnings(spec.jobTemplate.spec.template.spec, 'spec.jobTemplate.spec.template.spec'),
  status: {},
  columns: [
    textColumn('Schedule', ({ spec }) => spec.schedule),
    textColumn('Timezone', ({ spec }) => spec.timeZone ?? NONE),
    { name: 'Suspend', type: 'boolean', cell: ({ spec }) => showFlag(spec.suspend) },
    countColumn('Active', ({ status }) => status.active?.length),
    textColumn('Last Schedule', ({ status }, nowMs) =>
      status.lastScheduleTime ? ageOf(status.lastScheduleTime, nowMs) : NONE,
    ),
    ageColumn,
    ...containerColumns(({ spec }: CronJob) => spec.jobTemplate.spec.template.spec),
    wideColumn('Selector', ({ spec }) => showSelector(spec.jobTemplate.spec.selector)),
  ],
});
