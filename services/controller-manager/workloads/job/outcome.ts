// A Job ends in two steps: one condition says what its outcome will be, and another follows once its pods have stopped.
import { conditionHolds, findCondition } from '#api/conditions';
import type { Job, JobCondition, Pod } from '#api/types';
import { count, sum } from '../../numbers.ts';
import { restartsOf } from '../pods.ts';
import { parseIndexes } from './completion-indexes.ts';
import type { Tally } from './tally.ts';

export type Outcome = Pick<JobCondition, 'type' | 'reason' | 'message'>;

const holding = ({ status }: Job, types: readonly string[]): JobCondition | undefined =>
  types
    .filter((type) => conditionHolds(status.conditions, type))
    .map((type) => findCondition(status.conditions, type))[0];

/** The `Complete` or `Failed` condition. */
export const endOf = (job: Job): JobCondition | undefined => holding(job, ['Complete', 'Failed']);

export const storedOutcome = (job: Job): Outcome | undefined => holding(job, ['FailureTarget', 'SuccessCriteriaMet']);

export function deadlineMs({ spec, status }: Job): number {
  if (spec.suspend || !status.startTime) return Infinity;
  return Date.parse(status.startTime) + (spec.activeDeadlineSeconds ?? Infinity) * 1000;
}

function exceedsBackoffLimit({ spec }: Job, { failed }: Tally, active: readonly Pod[]): boolean {
  const { backoffLimit = Infinity, template } = spec;
  const restarts = template.spec.restartPolicy === 'OnFailure' ? sum(active, restartsOf) : 0;
  return failed > backoffLimit || restarts >= Math.max(1, backoffLimit);
}

function findFailure(
  job: Job,
  tally: Tally,
  active: readonly Pod[],
  nowMs: number,
): [reason: string, message: string] | undefined {
  const { completions = Infinity, maxFailedIndexes = Infinity } = job.spec;
  const { fatalFailure, failedIndexes, completedIndexes } = tally;
  if (fatalFailure) return ['PodFailurePolicy', fatalFailure];
  if (exceedsBackoffLimit(job, tally, active))
    return ['BackoffLimitExceeded', 'Job has reached the specified backoff limit'];
  if (nowMs >= deadlineMs(job)) return ['DeadlineExceeded', 'Job was active longer than specified deadline'];
  if (failedIndexes.size > maxFailedIndexes)
    return ['MaxFailedIndexesExceeded', 'Job has exceeded the specified maximal number of failed indexes'];
  const allTried = failedIndexes.size > 0 && failedIndexes.size + completedIndexes.size >= completions;
  return allTried ? ['FailedIndexes', 'Job has failed indexes'] : undefined;
}

function findSuccess(
  { spec }: Job,
  { succeeded, completedIndexes }: Tally,
  active: readonly Pod[],
): [reason: string, message: string] | undefined {
  const metRule = (spec.successPolicy?.rules ?? []).findIndex(({ succeededIndexes, succeededCount }) => {
    const named = [...(succeededIndexes ? parseIndexes(succeededIndexes, spec.completions ?? 0) : completedIndexes)];
    return count(named, (index) => completedIndexes.has(index)) >= Math.max(1, succeededCount ?? named.length);
  });
  if (metRule >= 0) return ['SuccessPolicy', `Matched rules at index ${metRule}`];
  // Without `completions` the pods share a queue, and the first to succeed has found it empty.
  const reached = succeeded >= (spec.completions ?? 1) && active.length === 0;
  return reached ? ['CompletionsReached', 'Reached expected number of succeeded pods'] : undefined;
}

export function decideOutcome(job: Job, tally: Tally, active: readonly Pod[], nowMs: number): Outcome | undefined {
  const failure = findFailure(job, tally, active, nowMs);
  const [reason, message] = failure ?? findSuccess(job, tally, active) ?? [];
  return reason ? { type: failure ? 'FailureTarget' : 'SuccessCriteriaMet', reason, message } : undefined;
}
