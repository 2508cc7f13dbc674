import { selects } from '#api/label-selector';
import type { PodDisruptionBudget } from '#api/types';
import type { NodeState, Placement } from '../cluster/node-state.ts';
import type { Ranking } from './ranking.ts';

/** Finding a node's victims is costly, and the best of this many nodes is good enough. */
const MAX_CANDIDATE_NODES = 100;

export interface Preemption {
  readonly node: NodeState;
  readonly victims: readonly Placement[];
}

/** Those of the pods that a budget would not allow to go, if they went in this order. */
function overBudget(pods: readonly Placement[], budgets: readonly PodDisruptionBudget[]): Set<Placement> {
  return new Set(
    budgets.flatMap(({ metadata, spec, status }) =>
      pods
        .filter(({ shape }) => shape.namespace === metadata.namespace && selects(spec.selector, shape.labels))
        .filter((pod) => !pod.isTerminating)
        .slice(status.disruptionsAllowed),
    ),
  );
}

/** Takes every lesser pod off the node, then puts back as many as leave room, the dearest first. */
function victimsOn(
  node: NodeState,
  priority: number,
  ranking: Ranking,
  budgets: readonly PodDisruptionBudget[],
): Placement[] | undefined {
  const lesser = node.pods.filter((pod) => pod.shape.priority < priority);
  const victims = new Set(lesser);
  if (lesser.length === 0 || !ranking.fitsWithout(node, victims)) return undefined;
  const guarded = overBudget(lesser, budgets);
  const dearness = (pod: Placement): number[] => [
    Number(!pod.isTerminating),
    Number(guarded.has(pod)),
    pod.shape.priority,
  ];
  for (const pod of lesser.toSorted((one, other) => compare(dearness(other), dearness(one)))) {
    victims.delete(pod);
    if (!ranking.fitsWithout(node, victims)) victims.add(pod);
  }
  return [...victims];
}

/** The first place where two lists differ decides. */
function compare(one: readonly number[], other: readonly number[]): number {
  const at = one.findIndex((value, index) => value !== other[index]);
  return (one[at] ?? 0) - (other[at] ?? 0);
}

/** Broken budgets count most, then the highest priority lost, then the number of pods. A pod that is leaving anyway is free. */
function costOf({ victims }: Preemption, budgets: readonly PodDisruptionBudget[]): number[] {
  const losses = victims.filter((pod) => !pod.isTerminating);
  return [overBudget(losses, budgets).size, Math.max(...losses.map((pod) => pod.shape.priority)), losses.length];
}

/** The cheapest way to make room for a pod by removing pods of lower priority, if there is one. */
export function planPreemption(
  priority: number,
  ranking: Ranking,
  budgets: readonly PodDisruptionBudget[],
): Preemption | undefined {
  if (ranking.refusal) return undefined;
  const candidates: Preemption[] = [];
  for (const { node, plugin } of ranking.rejections()) {
    const victims = plugin.retryOn?.includes('pod-removed') && victimsOn(node, priority, ranking, budgets);
    if (victims && candidates.push({ node, victims }) === MAX_CANDIDATE_NODES) break;
  }
  return candidates.sort((one, other) => compare(costOf(one, budgets), costOf(other, budgets)))[0];
}
