import { sameJson } from '#api/equal';
import type { NodeState } from '../cluster/node-state.ts';

/** One rule's answer for every node, in the nodes' order. Only stale answers are asked for again. */
export class Column<T> {
  readonly #nodes: readonly NodeState[];
  readonly #ask: (node: NodeState) => T;
  #answers: T[] | undefined;
  readonly #staleRows = new Set<number>();

  constructor(nodes: readonly NodeState[], ask: (node: NodeState) => T) {
    this.#nodes = nodes;
    this.#ask = ask;
  }

  /** As of the latest `refresh`. */
  get answers(): readonly T[] {
    return this.#answers ?? [];
  }

  forgetRows(rows: readonly number[]): void {
    // Past half of them, noting which would cost more than it saves.
    if (this.#staleRows.size + rows.length > this.#nodes.length / 2) this.forgetAll();
    if (this.#answers) for (const row of rows) this.#staleRows.add(row);
  }

  forgetAll(): void {
    this.#answers = undefined;
    this.#staleRows.clear();
  }

  /** Gives the rows whose answer is now another. */
  refresh(): readonly number[] | 'all' {
    if (!this.#answers) {
      this.#answers = this.#nodes.map(this.#ask);
      return 'all';
    }
    const changed: number[] = [];
    for (const row of this.#staleRows) {
      const node = this.#nodes[row];
      if (!node) continue;
      const answer = this.#ask(node);
      if (!sameJson(answer, this.#answers[row])) changed.push(row);
      this.#answers[row] = answer;
    }
    this.#staleRows.clear();
    return changed;
  }
}
