// The rules for a Job's spec, which a CronJob holds too.
import { qualifiedNameProblems } from '#api/names';
import type {
  JobSpec,
  PodFailurePolicyOnExitCodesRequirement,
  PodFailurePolicyRule,
  SuccessPolicyRule,
} from '#api/types';
import { applyPodSpecDefaults } from '../pod-spec/defaults.ts';
import { checkPodTemplate } from '../pod-spec/spec.ts';
import type { Field } from '../validation/field.ts';
import { domainPathProblems } from '../validation/formats.ts';

const MAX_RULES = 20;
/** Indexes are listed in the status, which must stay small enough to store. */
const MAX_TRACKED_INDEXES = 100_000;
const COUNTS = [
  'parallelism',
  'completions',
  'activeDeadlineSeconds',
  'backoffLimit',
  'ttlSecondsAfterFinished',
  'backoffLimitPerIndex',
  'maxFailedIndexes',
] as const;

export function applyJobTemplateDefaults(spec: JobSpec): void {
  applyPodSpecDefaults(spec.template.spec);
  for (const { onPodConditions = [] } of spec.podFailurePolicy?.rules ?? []) {
    for (const pattern of onPodConditions) pattern.status ||= 'True';
  }
}

function checkExitCodes(requirement: Field<PodFailurePolicyOnExitCodesRequirement>, { template }: JobSpec): void {
  const { operator, values } = requirement.value;
  const containers = [...template.spec.containers, ...(template.spec.initContainers ?? [])];
  requirement.at('operator').required().oneOf('In', 'NotIn');
  requirement
    .at('containerName')
    .must(
      (name) => containers.some((container) => container.name === name),
      'must be one of the container or initContainer names in the pod template',
    );
  const codes = requirement.at('values');
  codes.must(({ length }) => length > 0, 'at least one value is required');
  const seen = new Set<number>();
  codes.maxItems(255).each((code) => {
    if (operator === 'In' && code.value === 0) code.invalid('must not be 0 for the In operator');
    code.unique(seen);
  });
  if (values.some((code, index) => code < (values[index - 1] ?? code))) codes.invalid('must be ordered');
}

function checkFailureRule(rule: Field<PodFailurePolicyRule>, spec: JobSpec): void {
  const { action, onExitCodes, onPodConditions } = rule.value;
  rule.at('action').required().oneOf('Count', 'FailIndex', 'FailJob', 'Ignore');
  if (action === 'FailIndex' && spec.backoffLimitPerIndex === undefined)
    rule.at('action').invalid('requires the backoffLimitPerIndex to be set');
  rule.at('onExitCodes').ifSet((requirement) => checkExitCodes(requirement, spec));
  rule
    .at('onPodConditions')
    .maxItems(MAX_RULES)
    .each((pattern) => {
      pattern.at('type').is(qualifiedNameProblems);
      pattern.at('status').oneOf('False', 'True', 'Unknown');
    });
  if (Boolean(onExitCodes) === Boolean(onPodConditions))
    rule.invalid('specifying exactly one of OnExitCodes and OnPodConditions is required');
}

/** How many indexes a list such as `1,3-5` names, or undefined unless they rise and stay below `limit`. */
export function countIndexes(text: string, limit: number): number | undefined {
  let [count, previous] = [0, -1];
  for (const interval of text === '' ? [] : text.split(',')) {
    const [, from, to] = /^(\d+)(?:-(\d+))?$/.exec(interval) ?? [];
    const [first, last] = [Number(from), Number(to ?? from)];
    if (!(previous < first && last < limit && (to === undefined || first < last))) return undefined;
    count += last - first + 1;
    previous = last;
  }
  return count;
}

function checkSuccessRule(rule: Field<SuccessPolicyRule>, completions: number): void {
  const { succeededIndexes, succeededCount } = rule.value;
  if (succeededIndexes === undefined && succeededCount === undefined)
    rule.missing('at least one of succeededCount or succeededIndexes must be specified');
  const listed = succeededIndexes === undefined ? completions : countIndexes(succeededIndexes, completions);
  if (listed === undefined)
    rule.at('succeededIndexes').invalid('must be increasing intervals below completions, such as 1,3-5');
  rule.at('succeededIndexes').maxBytes(64 * 1024);
  rule.at('succeededCount').between(0, listed ?? 0);
}

function checkIndexed(spec: Field<JobSpec>): void {
  const { completions, completionMode, backoffLimitPerIndex, maxFailedIndexes, successPolicy } = spec.value;
  spec.at('completionMode').oneOf('NonIndexed', 'Indexed');
  if (maxFailedIndexes !== undefined && backoffLimitPerIndex === undefined)
    spec.at('backoffLimitPerIndex').missing('when maxFailedIndexes is specified');
  if (completionMode !== 'Indexed') {
    for (const key of ['backoffLimitPerIndex', 'maxFailedIndexes', 'successPolicy'] as const)
      spec.at(key).unchanged(undefined, 'requires indexed completion mode');
    return;
  }
  spec
    .at('parallelism')
    .must(
      (count) => count <= MAX_TRACKED_INDEXES,
      `must be at most ${MAX_TRACKED_INDEXES} when completion mode is Indexed`,
    );
  if (completions === undefined) return spec.at('completions').missing('when completion mode is Indexed');
  const isHuge = completions > MAX_TRACKED_INDEXES && backoffLimitPerIndex !== undefined;
  const limit = isHuge ? MAX_TRACKED_INDEXES / 10 : Math.min(completions, MAX_TRACKED_INDEXES);
  if (isHuge && maxFailedIndexes === undefined)
    spec.at('maxFailedIndexes').missing(`must be specified when completions is above ${MAX_TRACKED_INDEXES}`);
  spec.at('maxFailedIndexes').must((count) => count <= limit, `must be less than or equal to ${limit}`);
  if (!successPolicy) return;
  const rules = spec.at('successPolicy').at('rules');
  rules
    .required('at least one rules must be specified when the successPolicy is specified')
    .maxItems(MAX_RULES)
    .each((rule) => checkSuccessRule(rule, completions));
}

export function checkJobSpec(spec: Field<JobSpec>): void {
  const { podFailurePolicy, template } = spec.value;
  for (const key of COUNTS) spec.at(key).atLeast(0);
  spec.at('managedBy').is(domainPathProblems).maxBytes(63);
  checkIndexed(spec);
  spec
    .at('podFailurePolicy')
    .at('rules')
    .maxItems(MAX_RULES)
    .each((rule) => checkFailureRule(rule, spec.value));
  // A failure policy judges a pod by how it ended, so the pod must be let end.
  spec.at('podReplacementPolicy').oneOf('Failed', ...(podFailurePolicy ? [] : ['TerminatingOrFailed']));
  checkPodTemplate(spec.at('template'));
  const restartPolicy = spec.at('template').at('spec').at('restartPolicy');
  if (template.spec.restartPolicy === 'Always') return restartPolicy.missing('valid values: "OnFailure", "Never"');
  restartPolicy.oneOf('OnFailure', 'Never');
  if (podFailurePolicy && restartPolicy.value === 'OnFailure')
    restartPolicy.invalid('only "Never" is supported when podFailurePolicy is specified');
}
