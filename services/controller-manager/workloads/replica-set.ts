import { findCondition, withCondition } from '#api/conditions';
import type { Kind } from '#api/kind';
import { Pod, ReplicaSet, ReplicationController } from '#api/kinds';
import { hasLabels } from '#api/label-selector';
import { isDeleting } from '#api/meta';
import { isPodActive, isPodFinished, isPodReady } from '#api/pod-state';
import type { LabelSelector, ReplicaSetStatus } from '#api/types';
import { type Plan, remove, soonest, type Write } from '#client/plan';
import { type Backoff, backoffMs } from '#process/backoff';
import type { Controller } from '../controller.ts';
import { count, range, unlessEmpty, unlessZero } from '../numbers.ts';
import { oldestFirst } from '../ordering.ts';
import { planEachOwner } from './ownership.ts';
import {
  Availability,
  countsDifferently,
  createPod,
  deletePod,
  MAX_PODS_PER_PLAN,
  mostExpendableFirst,
  podFromTemplate,
} from './pods.ts';

/** The two kinds differ only in the form of their selector. */
type Replicated = ReplicaSet | ReplicationController;

export interface ReplicaSetView {
  readonly kind: Kind;
  readonly set: Replicated;
  readonly pods: readonly Pod[];
  readonly nowMs: number;
}

/** Failed pods are kept for people to look at, but only the latest. */
export const MAX_FAILED_PODS = 10;
const REPLACEMENT_BACKOFF: Backoff = { firstMs: 1000, maxMs: 60_000 };

/**
 * When pods may be created again. A template that no node will run fails as fast as it is tried, so each failure
 * doubles the wait. The failed pods themselves are the record, so it survives a restart, and a pod that works clears it.
 */
function holdCreatesUntilMs(failed: readonly Pod[], active: readonly Pod[]): number {
  const createdMs = ({ metadata }: Pod): number => Date.parse(metadata.creationTimestamp);
  if (failed.length === 0) return 0;
  const workedAtMs = active.filter(isPodReady).reduce((latest, pod) => Math.max(latest, createdMs(pod)), 0);
  const streak = failed.map(createdMs).filter((atMs) => atMs >= workedAtMs);
  return streak.length < 2 ? 0 : (streak.at(-1) ?? 0) + backoffMs(REPLACEMENT_BACKOFF, streak.length - 1);
}

function resize({ kind, set }: ReplicaSetView, active: readonly Pod[], mayCreate: boolean): Write[] {
  const { replicas = 1, template } = set.spec;
  const gap = Math.min(MAX_PODS_PER_PLAN, Math.abs(replicas - active.length));
  if (active.length > replicas) {
    const surplus = mostExpendableFirst(active).slice(0, gap);
    return surplus.map((pod) => deletePod(pod, `${replicas} replicas are wanted and there were ${active.length}`));
  }
  return template && mayCreate ? range(gap).map(() => createPod(podFromTemplate(kind, set, template))) : [];
}

function summarize(set: Replicated, active: readonly Pod[], available: Availability): ReplicaSetStatus {
  const labels = set.spec.template?.metadata?.labels;
  return {
    observedGeneration: set.metadata.generation,
    replicas: active.length,
    fullyLabeledReplicas: unlessZero(count(active, ({ metadata }) => hasLabels(labels, metadata.labels))),
    readyReplicas: unlessZero(count(active, isPodReady)),
    availableReplicas: unlessZero(count(active, available.has)),
    conditions: unlessEmpty(set.status.conditions?.filter(({ type }) => type !== 'ReplicaFailure')),
  };
}

export function planReplicaSet(view: ReplicaSetView): Plan<ReplicaSet> {
  const { set, pods, nowMs } = view;
  const active = pods.filter(isPodActive);
  const failed = oldestFirst(pods.filter((pod) => isPodFinished(pod) && !isDeleting(pod)));
  const heldUntilMs = holdCreatesUntilMs(failed, active);
  const sweep = failed.slice(0, -MAX_FAILED_PODS).map((pod) => remove(Pod, pod));
  const available = new Availability(set.spec, nowMs);
  const status = summarize(set, active, available);
  return {
    // Replacing pods during deletion would fight the garbage collector.
    writes: isDeleting(set) ? [] : [...resize(view, active, nowMs >= heldUntilMs), ...sweep],
    status,
    statusIfRefused(why) {
      // Each refusal names another pod. Recording it anew would bring the next try at once instead of after a back-off.
      const message = findCondition(set.status.conditions, 'ReplicaFailure')?.message ?? why;
      const failure = { type: 'ReplicaFailure', status: 'True', reason: 'FailedCreate', message };
      return { ...status, conditions: withCondition(set.status.conditions, failure, nowMs) };
    },
    wakeAtMs: soonest([available.nextMs(active), heldUntilMs > nowMs ? heldUntilMs : undefined]),
  };
}

function replicating<T extends Replicated>(
  name: string,
  kind: Kind<T>,
  selectorOf: (set: T) => LabelSelector,
): Controller {
  const ownership = { kind, childKind: Pod, selectorOf, matters: countsDifferently };
  return {
    name,
    wire: (context) =>
      planEachOwner(context, ownership, (set, pods, nowMs) => planReplicaSet({ kind, set, pods, nowMs })),
  };
}

export const replicaSetController = replicating('replicaset-controller', ReplicaSet, ({ spec }) => spec.selector);

export const replicationController = replicating(
  'replicationcontroller-controller',
  ReplicationController,
  ({ spec }) => ({ matchLabels: spec.selector }),
);
