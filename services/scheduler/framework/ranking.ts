import { NodeState, type Placement } from '../cluster/node-state.ts';
import type { PodShape } from '../cluster/shape.ts';
import { Column } from './column.ts';
import { Domains } from './domains.ts';
import {
  type ClusterView,
  fits,
  type PodRules,
  type Prerequisite,
  type Profile,
  type Reasons,
  type SchedulerPlugin,
} from './plugin.ts';
import { type Priority, Totals } from './totals.ts';

interface Predicate {
  readonly plugin: SchedulerPlugin;
  readonly rules: PodRules;
  readonly column: Column<Reasons>;
}

export interface Choice {
  readonly node: NodeState;
  /** The weighted sum of its scores. */
  readonly total: number;
  /** How many nodes fit, of how many. */
  readonly fitting: number;
  readonly considered: number;
}

export interface Rejection {
  readonly node: NodeState;
  readonly plugin: SchedulerPlugin;
  readonly reasons: Reasons;
}

/**
 * A table for one shape of pod, with a row for each node and a column for each plugin that has something to say.
 * It follows pods as they come and go, and is thrown away when anything else changes.
 */
export class Ranking {
  /** Set when a predicate turns the pod away whatever the node. */
  readonly refusal: { readonly plugin: SchedulerPlugin; readonly reason: string } | undefined;
  readonly #nodes: readonly NodeState[];
  readonly #rows: ReadonlyMap<string, number>;
  readonly #domains: Domains;
  readonly #predicates: Predicate[] = [];
  readonly #entries: readonly (Predicate | Priority)[];
  readonly #totals: Totals;
  /** The rows that every predicate lets through. */
  #fitting: Int32Array;

  constructor(shape: PodShape, profile: Profile, cluster: ClusterView) {
    const { nodes } = cluster;
    this.#nodes = nodes;
    this.#rows = new Map(nodes.map((node, row) => [node.name, row]));
    this.#domains = new Domains(nodes);
    this.#fitting = Int32Array.from(nodes.keys());
    for (const plugin of profile.predicates) {
      const rules = plugin.forPod(shape, cluster);
      if (rules.refusal) this.refusal ??= { plugin, reason: rules.refusal };
      if (rules.filter) this.#predicates.push({ plugin, rules, column: new Column(nodes, rules.filter) });
    }
    const priorities: Priority[] = [];
    for (const { plugin, weight } of profile.priorities) {
      const rules = plugin.forPod(shape, cluster);
      const ask = rules.score ?? rules.preference;
      if (ask) priorities.push({ weight, rules, column: new Column(nodes, ask) });
    }
    this.#totals = new Totals(priorities, nodes.length);
    this.#entries = [...this.#predicates, ...priorities];
    for (const node of nodes) {
      for (const pod of node.pods) for (const { rules } of this.#entries) rules.observe?.(pod, node, 1);
    }
  }

  podCounted(pod: Placement, node: NodeState, change: 1 | -1): void {
    const ownRow = [this.#rows.get(node.name) ?? -1];
    for (const { rules, column } of this.#entries) {
      const reach = rules.observe?.(pod, node, change) ?? [];
      column.forgetRows(ownRow);
      if (reach === 'everywhere') column.forgetAll();
      else for (const label of reach) column.forgetRows(this.#domains.rowsWith(node, label));
    }
  }

  /** The node that fits with the highest total, and among equals the one with the fewest pods. `favourite` wins if it fits. */
  best(favourite?: string): Choice | undefined {
    if (this.refusal) return undefined;
    const rows = this.#fittingRows();
    this.#totals.refresh(rows);
    const favouriteRow = this.#rows.get(favourite ?? '');
    const row = favouriteRow !== undefined && rows.includes(favouriteRow) ? favouriteRow : this.#topRow(rows);
    const node = this.#nodes[row];
    return node && { node, total: this.#totals.values[row] ?? 0, fitting: rows.length, considered: this.#nodes.length };
  }

  /** Each unfit node, with the first predicate that turns it away. */
  rejections(): Rejection[] {
    this.#fittingRows();
    const columns = this.#predicates.map(({ plugin, column: { answers } }) => ({ plugin, answers }));
    return this.#nodes.flatMap((node, row) => {
      const first = columns.find(({ answers }) => answers[row]?.length);
      return first ? [{ node, plugin: first.plugin, reasons: first.answers[row] ?? fits }] : [];
    });
  }

  /** Whether the pod would fit on the node if these of its pods were gone. */
  fitsWithout(node: NodeState, absent: ReadonlySet<Placement>): boolean {
    const count = (change: 1 | -1): void => {
      for (const pod of absent) for (const { rules } of this.#predicates) rules.observe?.(pod, node, change);
    };
    const staying = node.pods.filter((pod) => !absent.has(pod));
    const trial = new NodeState(node, staying);
    count(-1);
    const wouldFit = this.#predicates.every(({ rules }) => rules.filter?.(trial).length === 0);
    count(1);
    return wouldFit;
  }

  prerequisites(node: NodeState): Prerequisite[] {
    return this.#predicates.flatMap(({ rules }) => rules.prerequisites?.(node) ?? []);
  }

  #topRow(rows: Int32Array): number {
    const totals = this.#totals.values;
    let [top, topTotal, topPodCount] = [-1, -Infinity, 0];
    for (let at = 0; at < rows.length; at++) {
      const row = rows[at] ?? 0;
      const total = totals[row] ?? 0;
      if (total < topTotal) continue;
      const podCount = this.#nodes[row]?.podCount ?? 0;
      if (total > topTotal || podCount < topPodCount) [top, topTotal, topPodCount] = [row, total, podCount];
    }
    return top;
  }

  #fittingRows(): Int32Array {
    const changes = this.#predicates.map(({ column }) => column.refresh());
    if (changes.every((changed) => changed !== 'all' && changed.length === 0)) return this.#fitting;
    const rows = new Int32Array(this.#fitting.buffer);
    let count = rows.length;
    for (let row = 0; row < count; row++) rows[row] = row;
    for (const { column } of this.#predicates) {
      const { answers } = column;
      let kept = 0;
      for (let at = 0; at < count; at++) {
        const row = rows[at] ?? 0;
        if (answers[row]?.length === 0) rows[kept++] = row;
      }
      count = kept;
    }
    return (this.#fitting = rows.subarray(0, count));
  }
}
