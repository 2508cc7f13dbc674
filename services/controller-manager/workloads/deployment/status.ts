import { findCondition, withCondition } from '#api/conditions';
import { toTime } from '#api/time';
import type { Deployment, DeploymentCondition, DeploymentStatus } from '#api/types';
import { sum, unlessZero } from '../../numbers.ts';
import { allOf, boundsOf, type Sets, sizeOf } from './sizes.ts';

type Verdict = Pick<DeploymentCondition, 'status' | 'reason' | 'message'>;

/** The value of `progressDeadlineSeconds` that turns the deadline off. */
const NO_DEADLINE_SECONDS = 2 ** 31 - 1;
const UNDER_WAY = 'ReplicaSetUpdated';

function countPods(deployment: Deployment, sets: Sets): DeploymentStatus {
  const all = allOf(sets);
  const available = sum(all, ({ status }) => status.availableReplicas);
  return {
    observedGeneration: deployment.metadata.generation,
    collisionCount: deployment.status.collisionCount,
    replicas: unlessZero(sum(all, ({ status }) => status.replicas)),
    updatedReplicas: unlessZero(sets.current?.status.replicas ?? 0),
    readyReplicas: unlessZero(sum(all, ({ status }) => status.readyReplicas)),
    availableReplicas: unlessZero(available),
    unavailableReplicas: unlessZero(Math.max(0, sum(all, sizeOf) - available)),
  };
}

export function isComplete({ spec: { replicas = 1 } }: Deployment, status: DeploymentStatus): boolean {
  return [status.replicas, status.updatedReplicas, status.availableReplicas].every((pods = 0) => pods === replicas);
}

function hasAdvanced(before: DeploymentStatus, now: DeploymentStatus): boolean {
  const measures = ({ replicas = 0, updatedReplicas = 0, readyReplicas = 0, availableReplicas = 0 }): number[] => [
    updatedReplicas,
    updatedReplicas - replicas,
    readyReplicas,
    availableReplicas,
  ];
  const earlier = measures(before);
  return measures(now).some((measure, at) => measure > (earlier[at] ?? 0));
}

/** When a rollout that makes no more progress counts as failed. */
export function progressDeadlineMs({ spec }: Deployment, { conditions }: DeploymentStatus): number {
  const { reason, lastUpdateTime } = findCondition(conditions, 'Progressing') ?? {};
  if (reason !== UNDER_WAY || !lastUpdateTime) return Infinity;
  // The recorded time is rounded down to a second.
  return Date.parse(lastUpdateTime) + ((spec.progressDeadlineSeconds ?? Infinity) + 1) * 1000;
}

/** A verdict with `renew` restarts the deadline even if it says the same as the last. */
function judgeProgress(
  deployment: Deployment,
  { current }: Sets,
  counts: DeploymentStatus,
  nowMs: number,
): Verdict & { renew?: boolean } {
  const last = findCondition(deployment.status.conditions, 'Progressing');
  const subject = current ? `ReplicaSet "${current.metadata.name}"` : `Deployment "${deployment.metadata.name}"`;
  const underWay = { status: 'True', reason: UNDER_WAY, message: `${subject} is progressing.`, renew: true };
  if (deployment.spec.paused) {
    if (last?.reason === 'ProgressDeadlineExceeded') return last;
    return { status: 'Unknown', reason: 'DeploymentPaused', message: 'Deployment is paused' };
  }
  if (current && isComplete(deployment, counts)) {
    return { status: 'True', reason: 'NewReplicaSetAvailable', message: `${subject} has successfully progressed.` };
  }
  if (!last?.message?.startsWith(subject)) return underWay;
  // A pod that is lost after the rollout has finished starts no new deadline.
  if (last.reason === 'NewReplicaSetAvailable' && counts.replicas === counts.updatedReplicas) return last;
  if (last.reason === 'NewReplicaSetAvailable' || hasAdvanced(deployment.status, counts)) return underWay;
  if (nowMs < progressDeadlineMs(deployment, deployment.status)) return last;
  return { status: 'False', reason: 'ProgressDeadlineExceeded', message: `${subject} has timed out progressing.` };
}

function judgeAvailability(deployment: Deployment, { availableReplicas = 0 }: DeploymentStatus): Verdict {
  return availableReplicas >= boundsOf(deployment).minAvailable
    ? { status: 'True', reason: 'MinimumReplicasAvailable', message: 'Deployment has minimum availability.' }
    : {
        status: 'False',
        reason: 'MinimumReplicasUnavailable',
        message: 'Deployment does not have minimum availability.',
      };
}

export function summarize(deployment: Deployment, sets: Sets, nowMs: number): DeploymentStatus {
  const counts = countPods(deployment, sets);
  let conditions = deployment.status.conditions ?? [];

  function record(type: string, verdict: (Verdict & { renew?: boolean }) | undefined): void {
    const last = findCondition(conditions, type);
    if (!verdict) {
      conditions = conditions.filter((condition) => condition !== last);
    } else if (verdict.renew || verdict.reason !== last?.reason || verdict.message !== last?.message) {
      const { status, reason, message } = verdict;
      conditions = withCondition(conditions, { type, status, reason, message, lastUpdateTime: toTime(nowMs) }, nowMs);
    }
  }

  const hasDeadline = deployment.spec.progressDeadlineSeconds !== NO_DEADLINE_SECONDS;
  const failures = allOf(sets).flatMap(({ status }) => findCondition(status.conditions, 'ReplicaFailure') ?? []);
  record('Available', judgeAvailability(deployment, counts));
  record('Progressing', hasDeadline ? judgeProgress(deployment, sets, counts, nowMs) : undefined);
  record('ReplicaFailure', failures.at(-1));
  return { ...counts, conditions };
}
