// Works out how many pods may be evicted. The eviction endpoint spends that allowance.
import { withCondition } from '#api/conditions';
import type { Kind, KubeObject } from '#api/kind';
import { Deployment, Pod, PodDisruptionBudget, ReplicaSet, ReplicationController, StatefulSet } from '#api/kinds';
import { controllerOf, isDeleting, keyOf, lookUp } from '#api/meta';
import { isPodReady } from '#api/pod-state';
import { type Plan, soonest } from '#client/plan';
import { type Controller, planEach } from '../controller.ts';
import { selected, selecting } from '../indexes.ts';
import { count, countOrShare, sum } from '../numbers.ts';
import { countsDifferently } from '../workloads/pods.ts';

type Workload = KubeObject & { spec: { replicas?: number } };

/** A pod whose eviction was granted and which is still not deleted after this long counts as healthy again. */
const EVICTION_TIMEOUT_MS = 120_000;

export interface BudgetView {
  readonly budget: PodDisruptionBudget;
  readonly pods: readonly Pod[];
  /** The topmost controller that has a number of replicas. */
  readonly workloadOf: (pod: Pod) => Workload | undefined;
  readonly nowMs: number;
}

/** Shares are of the replicas that were asked for, because the pods that exist get fewer with each disruption. */
function expectedPods({ budget, pods, workloadOf }: BudgetView): number | undefined {
  if (typeof budget.spec.minAvailable === 'number') return pods.length;
  const workloads = new Set(pods.filter((pod) => controllerOf(pod) && !isDeleting(pod)).map(workloadOf));
  return workloads.has(undefined) ? undefined : sum([...workloads], (workload) => workload?.spec.replicas);
}

function neededPods({ spec: { minAvailable, maxUnavailable } }: PodDisruptionBudget, expected: number): number {
  if (maxUnavailable === undefined) return countOrShare(minAvailable, expected, Math.ceil);
  return Math.max(0, expected - countOrShare(maxUnavailable, expected, Math.ceil));
}

function verdictOn(expected: number | undefined, allowed: number): { status: string; reason: string; message: string } {
  if (expected === undefined)
    return { status: 'False', reason: 'SyncFailed', message: "a pod's controller has no known size" };
  return allowed > 0
    ? { status: 'True', reason: 'SufficientPods', message: '' }
    : { status: 'False', reason: 'InsufficientPods', message: '' };
}

export function planBudget(view: BudgetView): Plan<PodDisruptionBudget> {
  const { budget, pods, nowMs } = view;
  const staying = pods.filter((pod) => !isDeleting(pod));
  const granted = staying.flatMap(({ metadata: { name } }): [string, string][] => {
    const time = lookUp(budget.status.disruptedPods, name);
    return time && Date.parse(time) + EVICTION_TIMEOUT_MS > nowMs ? [[name, time]] : [];
  });
  const disruptedPods = granted.length > 0 ? Object.fromEntries(granted) : undefined;
  const currentHealthy = count(staying, (pod) => isPodReady(pod) && !lookUp(disruptedPods, pod.metadata.name));
  const expected = expectedPods(view);
  const desiredHealthy = neededPods(budget, expected ?? 0);
  const disruptionsAllowed = expected ? Math.max(0, currentHealthy - desiredHealthy) : 0;

  const observedGeneration = budget.metadata.generation;
  const condition = { type: 'DisruptionAllowed', observedGeneration, ...verdictOn(expected, disruptionsAllowed) };
  const conditions = withCondition(budget.status.conditions, condition, nowMs);
  const counts = { expectedPods: expected ?? 0, desiredHealthy, currentHealthy, disruptionsAllowed };
  return {
    status: { observedGeneration, ...counts, disruptedPods, conditions },
    wakeAtMs: soonest(granted.map(([, time]) => Date.parse(time) + EVICTION_TIMEOUT_MS)),
  };
}

const WORKLOAD_KINDS: Kind<Workload>[] = [Deployment, ReplicaSet, ReplicationController, StatefulSet];

export const disruptionController: Controller = {
  name: 'disruption-controller',
  wire(context) {
    const { informers } = context;
    const [budgets, pods] = [informers.of(PodDisruptionBudget), informers.of(Pod)];
    const workloads = new Map(WORKLOAD_KINDS.map((kind) => [kind.kind, informers.of(kind)]));
    function workloadOf(object: KubeObject): Workload | undefined {
      const { kind = '', name = '', uid } = controllerOf(object) ?? {};
      const owner = workloads.get(kind)?.get({ namespace: object.metadata.namespace, name });
      return owner && owner.metadata.uid === uid
        ? ((kind === ReplicaSet.kind ? workloadOf(owner) : undefined) ?? owner)
        : undefined;
    }

    const budgetsOf = selecting(budgets, ({ spec }) => spec.selector);
    const runner = planEach(context, PodDisruptionBudget, (budget, nowMs) =>
      planBudget({ budget, pods: selected(pods, budget, budget.spec.selector), workloadOf, nowMs }),
    ).watch(pods, budgetsOf, countsDifferently);
    for (const cache of workloads.values()) {
      runner.watch(
        cache,
        ({ metadata }) => budgets.inNamespace(metadata.namespace).map((budget) => keyOf(budget.metadata)),
        (now, before) => now.spec.replicas !== before.spec.replicas,
      );
    }
    return runner;
  },
};
