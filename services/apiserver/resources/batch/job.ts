import { formatAge } from '#api/age';
import { conditionHolds } from '#api/conditions';
import { sameJson } from '#api/equal';
import { Job } from '#api/kinds';
import { selects } from '#api/label-selector';
import { isDeleting } from '#api/meta';
import { dnsLabelProblems } from '#api/names';
import type { JobSpec, PodTemplateSpec } from '#api/types';
import { defineResource } from '../../registry/definition.ts';
import { checkCounts, checkSelectsTemplate, templateColumns, templateWarnings } from '../apps/workload.ts';
import { ageColumn, textColumn } from '../columns.ts';
import { checking, type Field } from '../validation/field.ts';
import { MAX_INT32 } from '../validation/formats.ts';
import { checkLabelSelector } from '../validation/selectors.ts';
import { applyJobTemplateDefaults, checkJobSpec, countIndexes } from './job-spec.ts';

const UID_LABEL = 'batch.kubernetes.io/controller-uid';

const identityLabels = ({ metadata: { name, uid } }: Job): Record<string, string> => ({
  [UID_LABEL]: uid,
  'batch.kubernetes.io/job-name': name,
  'controller-uid': uid,
  'job-name': name,
});

function applyDefaults({ metadata, spec }: Job): void {
  if (spec.parallelism === undefined) spec.completions ??= 1;
  spec.parallelism ??= 1;
  spec.backoffLimit ??= spec.backoffLimitPerIndex === undefined ? 6 : MAX_INT32;
  spec.completionMode ??= 'NonIndexed';
  spec.suspend ??= false;
  spec.manualSelector ??= false;
  spec.podReplacementPolicy ??= spec.podFailurePolicy ? 'Failed' : 'TerminatingOrFailed';
  const labels = spec.template.metadata?.labels;
  metadata.labels ??= labels && { ...labels };
  applyJobTemplateDefaults(spec);
}

/** Selecting by uid keeps a Job from counting the pods of an earlier one of the same name. */
function generateSelector(job: Job): void {
  const { metadata, spec } = job;
  if (spec.manualSelector) return;
  const template = (spec.template.metadata ??= {});
  const inheritsLabels = metadata.labels === undefined || sameJson(metadata.labels, template.labels);
  template.labels = { ...identityLabels(job), ...template.labels };
  if (inheritsLabels) metadata.labels = { ...template.labels };
  spec.selector = { ...spec.selector, matchLabels: { [UID_LABEL]: metadata.uid, ...spec.selector?.matchLabels } };
}

function checkGeneratedSelector(job: Field<Job>): void {
  const spec = job.at('spec');
  const labels = spec.at('template').at('metadata').at('labels');
  const identity = identityLabels(job.value);
  for (const [key, value] of Object.entries(identity)) {
    labels
      .child(`[${key}]`, labels.value?.[key])
      .required()
      .must((label) => label === value, `must be '${value}'`);
  }
  spec.at('selector').must((selector) => selects(selector, identity), '`selector` not auto-generated');
}

function withoutPlacement({ spec }: PodTemplateSpec): object {
  const affinity = { ...spec.affinity, nodeAffinity: undefined };
  return { ...spec, affinity, nodeSelector: undefined, tolerations: undefined, schedulingGates: undefined };
}

function checkUpdate(spec: Field<JobSpec>, { spec: old, status }: Job): void {
  const { completions, parallelism, completionMode, template } = spec.value;
  if (completionMode !== 'Indexed') spec.at('completions').unchanged(old.completions);
  else if (completions !== parallelism)
    spec.at('completions').unchanged(old.completions, 'can only be modified in tandem with spec.parallelism');
  // A queue may decide where a Job runs for as long as it has never started.
  if (old.suspend && !status.startTime)
    spec.child('template', withoutPlacement(template)).unchanged(withoutPlacement(old.template));
  else spec.at('template').unchanged(old.template);
}

function checkJob(job: Field<Job>, before: Job | undefined): void {
  const spec = job.at('spec');
  const { selector, manualSelector, completionMode, completions = 0 } = spec.value;
  checkJobSpec(spec);
  checkLabelSelector(spec.at('selector').required());
  checkSelectsTemplate(spec.at('template'), selector);
  if (!manualSelector && job.value.metadata.name) checkGeneratedSelector(job);
  if (before) return checkUpdate(spec, before);
  if (completionMode !== 'Indexed' || completions <= 0) return;
  job
    .at('metadata')
    .at('name')
    .must(
      (name) => dnsLabelProblems(`${name}-${completions - 1}`).length === 0,
      'will not able to create pod with invalid DNS label',
    );
}

function checkStatus(job: Field<Job>, before: Job): void {
  const status = job.at('status');
  const holds = (type: string): boolean => conditionHolds(status.value.conditions, type);
  const { completionMode, completions = 0, parallelism } = job.value.spec;
  checkCounts(status);
  for (const key of ['completedIndexes', 'failedIndexes'] as const) {
    if (status.value[key] === before.status[key]) continue;
    status
      .at(key)
      .must(
        (text) => completionMode === 'Indexed' && countIndexes(text, completions) !== undefined,
        'must be increasing intervals of the indexes of an Indexed Job',
      );
  }
  const conditions = status.at('conditions');
  if (holds('Complete') && holds('Failed')) conditions.invalid('cannot set Complete=True and Failed=true conditions');
  for (const type of ['Complete', 'Failed', 'FailureTarget']) {
    if (conditionHolds(before.status.conditions, type) && !holds(type))
      conditions.invalid(`cannot disable the terminal ${type}=True condition`);
  }
  status
    .at('failed')
    .or(0)
    .atLeast(before.status.failed ?? 0);
  // An Indexed Job that is scaled down forgets the indexes that it no longer has.
  const mayShrink = completionMode === 'Indexed' && completions === parallelism;
  if (!mayShrink)
    status
      .at('succeeded')
      .or(0)
      .atLeast(before.status.succeeded ?? 0);
  if (before.status.completionTime) status.at('completionTime').unchanged(before.status.completionTime);
}

function showStatus(job: Job): string {
  const holds = (type: string): boolean => conditionHolds(job.status.conditions, type);
  const ongoing = isDeleting(job) ? 'Terminating' : ['Suspended', 'FailureTarget', 'SuccessCriteriaMet'].find(holds);
  return ['Complete', 'Failed'].find(holds) ?? ongoing ?? 'Running';
}

function showCompletions({ spec: { completions, parallelism = 0 }, status: { succeeded = 0 } }: Job): string {
  return `${succeeded}/${completions ?? (parallelism > 1 ? `1 of ${parallelism}` : 1)}`;
}

function showDuration({ status: { startTime, completionTime } }: Job, nowMs: number): string {
  return startTime ? formatAge((completionTime ? Date.parse(completionTime) : nowMs) - Date.parse(startTime)) : '';
}

export const jobs = defineResource(Job, {
  categories: ['all'],
  generation: true,
  orphansByDefault: true,
  applyDefaults,
  prepareCreate: generateSelector,
  validate: checking(checkJob),
  immutable: [
    'spec.selector',
    'spec.completionMode',
    'spec.podFailurePolicy',
    'spec.backoffLimitPerIndex',
    'spec.managedBy',
    'spec.successPolicy',
  ],
  warnings: templateWarnings,
  status: { validate: checking(checkStatus) },
  selectableFields: { 'status.successful': ({ status }: Job) => String(status.succeeded ?? 0) },
  columns: [
    textColumn('Status', showStatus),
    textColumn('Completions', showCompletions),
    textColumn('Duration', showDuration),
    ageColumn,
    ...templateColumns,
  ],
});
