import type { NodeState } from '../cluster/node-state.ts';

/** A number for each value of one node label, such as pods by zone. A node without the label is in no domain. */
export class DomainCounts {
  readonly topologyKey: string;
  readonly #counts = new Map<string, number>();
  #total = 0;

  constructor(topologyKey: string) {
    this.topologyKey = topologyKey;
  }

  get total(): number {
    return this.#total;
  }

  add(node: NodeState, amount: number): void {
    const domain = node.label(this.topologyKey);
    if (domain === undefined) return;
    this.#counts.set(domain, (this.#counts.get(domain) ?? 0) + amount);
    this.#total += amount;
  }

  /** Undefined for a node that is in no domain. */
  at(node: NodeState): number | undefined {
    const domain = node.label(this.topologyKey);
    return domain === undefined ? undefined : (this.#counts.get(domain) ?? 0);
  }
}

/** Counts under any number of topology keys. A node has the sum of its domains. */
export class TopologyCounts {
  readonly #byKey = new Map<string, DomainCounts>();

  add(topologyKey: string, node: NodeState, amount: number): void {
    const counts = this.#byKey.get(topologyKey) ?? new DomainCounts(topologyKey);
    this.#byKey.set(topologyKey, counts);
    counts.add(node, amount);
  }

  at(node: NodeState): number {
    let sum = 0;
    for (const counts of this.#byKey.values()) sum += counts.at(node) ?? 0;
    return sum;
  }
}
