import { selects } from '#api/label-selector';
import { lookUp } from '#api/meta';
import { podSelectsNode } from '#api/node-selector';
import { blockingTaint } from '#api/taints';
import type { TopologySpreadConstraint } from '#api/types';
import type { NodeState, Placement } from '../cluster/node-state.ts';
import type { PodShape } from '../cluster/shape.ts';
import { type ClusterView, fits, type PodRules, type Reach, type SchedulerPlugin } from '../framework/plugin.ts';
import { DomainCounts } from './domain-counts.ts';

const tooSkewed = ["node(s) didn't match pod topology spread constraints"];
const unlabelled = ["node(s) didn't match pod topology spread constraints (missing required label)"];

/** How the pods that one constraint selects lie over the domains that the pod could go to. */
class Spread {
  readonly #pod: PodShape;
  readonly #constraint: TopologySpreadConstraint;
  readonly #eligible: ReadonlySet<NodeState>;
  readonly #counts: DomainCounts;
  readonly #ownCount: number;
  /** For each number of pods, how many domains have just so many. */
  readonly #domainsWith: number[];
  readonly #domainCount: number;
  #fewest = 0;

  constructor(pod: PodShape, constraint: TopologySpreadConstraint, nodes: readonly NodeState[]) {
    this.#pod = pod;
    this.#constraint = constraint;
    this.#eligible = new Set(
      nodes
        .filter((node) => constraint.nodeAffinityPolicy === 'Ignore' || podSelectsNode(pod, node))
        .filter((node) => constraint.nodeTaintsPolicy !== 'Honor' || !blockingTaint(pod, node.spec.taints)),
    );
    this.#counts = new DomainCounts(constraint.topologyKey);
    this.#domainCount = new Set([...this.#eligible].map((node) => node.label(constraint.topologyKey))).size;
    this.#domainsWith = [this.#domainCount];
    this.#ownCount = Number(this.#selects(pod));
  }

  observe(other: Placement, node: NodeState, change: 1 | -1): Reach {
    if (other.isTerminating || !this.#eligible.has(node) || !this.#selects(other.shape)) return [];
    const [before, fewestBefore] = [this.#counts.at(node) ?? 0, this.#fewest];
    const now = before + change;
    this.#counts.add(node, change);
    this.#domainsWith[before] = (this.#domainsWith[before] ?? 0) - 1;
    this.#domainsWith[now] = (this.#domainsWith[now] ?? 0) + 1;
    if (now < fewestBefore || this.#domainsWith[fewestBefore] === 0) this.#fewest = now;
    return this.#fewest === fewestBefore ? [this.#constraint.topologyKey] : 'everywhere';
  }

  /** By how much the node's domain would exceed the allowed skew with the pod in it. Undefined without a domain. */
  excessAt(node: NodeState): number | undefined {
    const count = this.#counts.at(node);
    if (count === undefined) return undefined;
    const { minDomains = 1, maxSkew } = this.#constraint;
    // Domains that should exist and do not yet count as empty.
    const fewest = this.#domainCount < minDomains ? 0 : this.#fewest;
    return count + this.#ownCount - fewest - maxSkew;
  }

  #selects({ namespace, labels }: PodShape): boolean {
    const { labelSelector, matchLabelKeys = [] } = this.#constraint;
    const agrees = (key: string): boolean => [undefined, lookUp(labels, key)].includes(lookUp(this.#pod.labels, key));
    return namespace === this.#pod.namespace && selects(labelSelector, labels) && matchLabelKeys.every(agrees);
  }
}

function rulesFor(
  strictness: TopologySpreadConstraint['whenUnsatisfiable'],
  pod: PodShape,
  cluster: ClusterView,
  answer: (spreads: readonly Spread[]) => PodRules,
): PodRules {
  const constraints = pod.spec.topologySpreadConstraints?.filter((each) => each.whenUnsatisfiable === strictness);
  if (!constraints?.length) return {};
  const nodes = cluster.nodes.filter((node) =>
    constraints.every(({ topologyKey }) => node.label(topologyKey) !== undefined),
  );
  const spreads = constraints.map((constraint) => new Spread(pod, constraint, nodes));
  return {
    observe(other, node, change) {
      const reaches = spreads.map((spread) => spread.observe(other, node, change));
      return reaches.includes('everywhere') ? 'everywhere' : reaches.flat();
    },
    ...answer(spreads),
  };
}

export const evenPodsSpread: SchedulerPlugin = {
  name: 'EvenPodsSpread',
  retryOn: ['node-added', 'node-changed', 'pod-added', 'pod-removed'],
  forPod: (pod, cluster) =>
    rulesFor('DoNotSchedule', pod, cluster, (spreads) => ({
      filter(node) {
        for (const spread of spreads) {
          const excess = spread.excessAt(node);
          if (excess === undefined) return unlabelled;
          if (excess > 0) return tooSkewed;
        }
        return fits;
      },
    })),
};

/** A node outside every domain counts as one pod worse than the skew allows. */
const EXCESS_WITHOUT_DOMAIN = 1;

export const evenPodsSpreadPriority: SchedulerPlugin = {
  name: 'EvenPodsSpreadPriority',
  forPod: (pod, cluster) =>
    rulesFor('ScheduleAnyway', pod, cluster, (spreads) => ({
      preference: (node) => spreads.reduce((sum, spread) => sum - (spread.excessAt(node) ?? EXCESS_WITHOUT_DOMAIN), 0),
    })),
};
