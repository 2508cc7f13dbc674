import type { NodeState } from '../cluster/node-state.ts';

/** Which nodes share the value of a label, by their rows. */
export class Domains {
  readonly #nodes: readonly NodeState[];
  readonly #byLabel = new Map<string, Map<string | undefined, number[]>>();

  constructor(nodes: readonly NodeState[]) {
    this.#nodes = nodes;
  }

  rowsWith(node: NodeState, label: string): readonly number[] {
    const value = node.label(label);
    return (value !== undefined && this.#rowsByValue(label).get(value)) || [];
  }

  #rowsByValue(label: string): Map<string | undefined, number[]> {
    let byValue = this.#byLabel.get(label);
    if (byValue) return byValue;
    this.#byLabel.set(label, (byValue = new Map<string | undefined, number[]>()));
    for (const [row, node] of this.#nodes.entries()) {
      const value = node.label(label);
      if (!byValue.get(value)?.push(row)) byValue.set(value, [row]);
    }
    return byValue;
  }
}
