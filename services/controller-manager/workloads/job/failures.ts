// What a failed pod means for its Job.
import { conditionHolds, findCondition } from '#api/conditions';
import { isDeleting, lookUp } from '#api/meta';
import type { Job, Pod, PodFailurePolicyRule } from '#api/types';
import { backoffMs } from '#process/backoff';
import { finishedAtMs } from '../pods.ts';

export const INDEX_FAILURES = 'batch.kubernetes.io/job-index-failure-count';
const MAX_BACKOFF_MS = 600_000;

export const hasSucceeded = ({ status }: Pod): boolean => status.phase === 'Succeeded';

/** A deleted pod has failed at once, unless the Job waits to see how it ends. */
export const hasFailed = ({ spec }: Job, pod: Pod): boolean =>
  pod.status.phase === 'Failed' || (isDeleting(pod) && !hasSucceeded(pod) && spec.podReplacementPolicy !== 'Failed');

/** What about the pod meets the rule, if anything does. */
function evidenceFor(
  { onExitCodes: codes, onPodConditions = [] }: PodFailurePolicyRule,
  { metadata, status }: Pod,
): string | undefined {
  const pod = `${metadata.namespace}/${metadata.name}`;
  for (const { name, state } of [...(status.containerStatuses ?? []), ...(status.initContainerStatuses ?? [])]) {
    const code = state?.terminated?.exitCode;
    if (!codes || !code || (codes.containerName ?? name) !== name) continue;
    if (codes.values.includes(code) === (codes.operator === 'In'))
      return `Container ${name} for pod ${pod} failed with exit code ${code}`;
  }
  const met = onPodConditions.find((wanted) => findCondition(status.conditions, wanted.type)?.status === wanted.status);
  return met && `Pod ${pod} has condition ${met.type}`;
}

export interface Ruling {
  readonly action: PodFailurePolicyRule['action'];
  readonly why?: string;
}

/** The first rule of `podFailurePolicy` that fits decides. */
export function ruleOn({ spec }: Job, pod: Pod): Ruling {
  for (const [at, rule] of (spec.podFailurePolicy?.rules ?? []).entries()) {
    const evidence = evidenceFor(rule, pod);
    if (evidence) return { action: rule.action, why: `${evidence} matching ${rule.action} rule at index ${at}` };
  }
  return { action: 'Count' };
}

/** How often the pod's index has failed, this pod included. Each pod carries the count of those before it. */
export const failuresOfIndex = (job: Job, failed: Pod): number =>
  (Number(lookUp(failed.metadata.annotations, INDEX_FAILURES)) || 0) +
  (ruleOn(job, failed).action === 'Ignore' ? 0 : 1);

/**
 * When these pods may have a successor. Each failure since the last success doubles the wait.
 * A pod that was deleted or lost with its node says nothing about the work, and is replaced at once.
 */
export function retryAtMs(pods: readonly Pod[], firstMs: number): number {
  const failed = pods.filter(
    (pod) =>
      pod.status.phase === 'Failed' && !isDeleting(pod) && !conditionHolds(pod.status.conditions, 'DisruptionTarget'),
  );
  if (failed.length === 0) return 0;
  const latestOf = (timesMs: number[]): number => timesMs.reduce((one, other) => Math.max(one, other), 0);
  const lastSuccessMs = latestOf(pods.filter(hasSucceeded).map(finishedAtMs));
  const streak = failed.map(finishedAtMs).filter((atMs) => atMs >= lastSuccessMs);
  return streak.length === 0 ? 0 : latestOf(streak) + backoffMs({ firstMs, maxMs: MAX_BACKOFF_MS }, streak.length);
}
