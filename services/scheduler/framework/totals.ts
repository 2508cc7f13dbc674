import type { Column } from './column.ts';
import { MAX_SCORE, type PodRules } from './plugin.ts';

export interface Priority {
  readonly weight: number;
  readonly rules: PodRules;
  readonly column: Column<number>;
}

/** The answers that count as 0 and as `MAX_SCORE`. */
type Scale = readonly [lowest: number, highest: number];

const FULL_SCALE: Scale = [0, MAX_SCORE];

function rangeOf(answers: readonly number[], rows: Int32Array): Scale {
  let lowest = Infinity;
  let highest = -Infinity;
  for (let at = 0; at < rows.length; at++) {
    const answer = answers[rows[at] ?? 0] ?? 0;
    if (answer < lowest) lowest = answer;
    if (answer > highest) highest = answer;
  }
  return [lowest, highest];
}

/** Each node's weighted sum of scores. While no scale moves, only rows with a new answer are added up again. */
export class Totals {
  /** By row. */
  readonly values: Float64Array;
  readonly #priorities: readonly Priority[];
  readonly #everyRow: readonly number[];
  readonly #scales: Scale[] = [];

  constructor(priorities: readonly Priority[], rowCount: number) {
    this.values = new Float64Array(rowCount);
    this.#priorities = priorities;
    this.#everyRow = [...this.values.keys()];
  }

  refresh(fitting: Int32Array): void {
    let stale: Set<number> | undefined = new Set();
    for (const [index, { rules, column }] of this.#priorities.entries()) {
      const changed = column.refresh();
      const scale = rules.score ? FULL_SCALE : rangeOf(column.answers, fitting);
      const [lowest, highest] = this.#scales[index] ?? [];
      this.#scales[index] = scale;
      if (changed === 'all' || scale[0] !== lowest || scale[1] !== highest) stale = undefined;
      else for (const row of changed) stale?.add(row);
    }
    const rows = stale ? [...stale] : this.#everyRow;
    for (const row of rows) this.values[row] = 0;
    for (const [index, priority] of this.#priorities.entries())
      this.#add(priority, this.#scales[index] ?? FULL_SCALE, rows);
  }

  #add({ weight, column: { answers } }: Priority, [lowest, highest]: Scale, rows: readonly number[]): void {
    if (lowest >= highest) return;
    const pointsPerUnit = (weight * MAX_SCORE) / (highest - lowest);
    const { values } = this;
    for (const row of rows) values[row] = (values[row] ?? 0) + ((answers[row] ?? 0) - lowest) * pointsPerUnit;
  }
}
