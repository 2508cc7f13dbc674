import type { Cluster } from '../support/cluster.ts';

export const NODE_NAMES = ['node-1', 'node-2', 'node-3'];

export interface Settings {
  readonly seed: number;
  readonly faults: number;
  readonly saturationMs: number;
  readonly churnMs: number;
}

/** A long run, on a lab of its own with three real nodes. */
export interface Soak {
  /** As `--only` takes it. */
  readonly name: string;
  /** More arguments for `pinnace up`. */
  readonly labArgs: string[];
  /** Prints what it sees, and gives what went wrong. */
  run(cluster: Cluster, settings: Settings): Promise<string[]>;
}
