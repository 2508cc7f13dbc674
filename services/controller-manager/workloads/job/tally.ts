// Counts each finished pod exactly once, although pods can be deleted and this process can die between any two writes.
// A finalizer keeps the pod until it is counted, and each of three plans takes one step:
//   1. the pod's uid goes into the status, as uncounted (or its index, as completed);
//   2. the pod's finalizer is removed;
//   3. the uid leaves the status and a counter goes up, in one write.
import { Pod } from '#api/kinds';
import type { Job, JobStatus } from '#api/types';
import type { Write } from '#client/plan';
import { dropFinalizer, hasFinalizer } from '../../finalizers.ts';
import { unlessEmpty, unlessZero } from '../../numbers.ts';
import { groupBy } from '../../ordering.ts';
import { formatIndexes, indexOf, isIndexed, parseIndexes } from './completion-indexes.ts';
import { failuresOfIndex, hasFailed, hasSucceeded, ruleOn } from './failures.ts';

export const TRACKING = 'batch.kubernetes.io/job-tracking';
/** Keeps the status small. The other pods wait for a later plan. */
const MAX_UNCOUNTED_PODS = 500;

export const isTracked = (pod: Pod): boolean => hasFinalizer(pod, TRACKING);
export const untrack = (pod: Pod): Write => dropFinalizer(Pod, pod, TRACKING);

export interface Tally {
  /** Totals, which include the pods that are not through the steps yet. */
  readonly succeeded: number;
  readonly failed: number;
  readonly completedIndexes: ReadonlySet<number>;
  readonly failedIndexes: ReadonlySet<number>;
  /** Why a rule of `podFailurePolicy` fails the whole Job. */
  readonly fatalFailure: string | undefined;
  readonly writes: Write[];
  readonly status: JobStatus;
}

/** Steps 1 and 3 for one counter. */
function advance(
  counter: number = 0,
  uncounted: readonly string[] = [],
  tracked: readonly Pod[],
): { counter: number; uids: string[] } {
  const trackedUids = new Set(tracked.map(({ metadata }) => metadata.uid));
  const staying = uncounted.filter((uid) => trackedUids.has(uid));
  const uids = [...new Set([...staying, ...trackedUids])].slice(0, Math.max(staying.length, MAX_UNCOUNTED_PODS));
  return { counter: counter + uncounted.length - staying.length, uids };
}

function settleIndexes(
  job: Job,
  succeeded: readonly Pod[],
  failed: readonly Pod[],
): [completed: Set<number>, failed: Set<number>] {
  const { completions = 0, backoffLimitPerIndex: limit } = job.spec;
  const isLastTry = (pod: Pod): boolean =>
    limit !== undefined && (ruleOn(job, pod).action === 'FailIndex' || failuresOfIndex(job, pod) > limit);
  const lost = parseIndexes(job.status.failedIndexes, completions);
  const indexesOf = (pods: readonly Pod[]): number[] => pods.flatMap((pod) => indexOf(job, pod) ?? []);
  const completed = parseIndexes(job.status.completedIndexes, completions);
  for (const index of indexesOf(succeeded)) if (!lost.has(index)) completed.add(index);
  for (const index of indexesOf(failed.filter(isLastTry))) if (!completed.has(index)) lost.add(index);
  return [completed, lost];
}

/** `outcome` is what the stored status says is to become of the Job. */
export function tally(job: Job, pods: readonly Pod[], outcome: 'open' | 'success' | 'failure'): Tally {
  const { spec, status: stored } = job;
  const listed = {
    succeeded: new Set(stored.uncountedTerminatedPods?.succeeded),
    failed: new Set(stored.uncountedTerminatedPods?.failed),
  };
  const tracked = pods.filter(isTracked);
  // A deleted pod that was listed as failed stays so, even if it goes on to succeed.
  const succeeded = tracked.filter((pod) => hasSucceeded(pod) && !listed.failed.has(pod.metadata.uid));
  const failed = tracked.filter((pod) => listed.failed.has(pod.metadata.uid) || hasFailed(job, pod));
  const [completedIndexes, failedIndexes] = settleIndexes(job, succeeded, failed);

  const podsByIndex = groupBy(spec.backoffLimitPerIndex === undefined ? [] : pods, (pod) => indexOf(job, pod));
  /** The last pod of an index is the only record of that index's failures, until there is a successor to carry it on. */
  function awaitsSuccessor(pod: Pod): boolean {
    const index = indexOf(job, pod) ?? -1;
    if (outcome !== 'open' || completedIndexes.has(index) || failedIndexes.has(index)) return false;
    return (
      podsByIndex
        .get(index)
        ?.every((other) => hasFailed(job, other) && failuresOfIndex(job, other) <= failuresOfIndex(job, pod)) ?? false
    );
  }
  const isListed = ({ metadata: { uid } }: Pod): boolean => listed.succeeded.has(uid) || listed.failed.has(uid);
  const isExcused = (pod: Pod): boolean =>
    !isListed(pod) && (outcome === 'success' || ruleOn(job, pod).action === 'Ignore');
  const counting = failed.filter((pod) => !isExcused(pod));
  const due = counting.filter((pod) => isListed(pod) || !awaitsSuccessor(pod));

  const successes = advance(stored.succeeded, [...listed.succeeded], isIndexed(job) ? [] : succeeded);
  const failures = advance(stored.failed, [...listed.failed], due);
  const storedIndexes = parseIndexes(stored.completedIndexes, spec.completions ?? 0);
  const isRecorded = (index = -1): boolean => storedIndexes.has(index) || !completedIndexes.has(index);
  const released = [
    ...tracked.filter(isListed),
    ...(isIndexed(job) ? succeeded.filter((pod) => isRecorded(indexOf(job, pod))) : []),
    ...failed.filter((pod) => isExcused(pod) && !awaitsSuccessor(pod)),
  ];
  return {
    succeeded: isIndexed(job) ? completedIndexes.size : successes.counter + succeeded.length,
    failed: failures.counter + counting.length,
    completedIndexes,
    failedIndexes,
    fatalFailure: failed.map((pod) => ruleOn(job, pod)).find(({ action }) => action === 'FailJob')?.why,
    writes: released.map(untrack),
    status: {
      succeeded: unlessZero(isIndexed(job) ? completedIndexes.size : successes.counter),
      failed: unlessZero(failures.counter),
      uncountedTerminatedPods: { succeeded: unlessEmpty(successes.uids), failed: unlessEmpty(failures.uids) },
      completedIndexes: formatIndexes(completedIndexes) || undefined,
      failedIndexes: spec.backoffLimitPerIndex === undefined ? undefined : formatIndexes(failedIndexes),
    },
  };
}
