import type { Client } from '../client/client.ts';
import { until } from '../../support/until.ts';

export interface Running {
  readonly client: Client;
  /** From an empty folder until a pod can be created. */
  readonly startMs: number;
  /** Of the apiserver, the scheduler and the controller-manager. */
  controlPlanePids(): Promise<number[]>;
  stop(): Promise<void>;
}

export interface Contender<T extends Running = Running> {
  /** Starts a new cluster in the empty folder `dir`. Its nodes run real containers and have the sample image. */
  start(dir: string, nodes: number, pinnaceArgs?: string[]): Promise<T>;
}

const START_LIMIT_MS = 60_000;

export const untilAnswers = (client: Client, path: string): Promise<unknown> =>
  until(path, () => client.call('GET', path), START_LIMIT_MS);

/** Admission refuses every pod until the controllers have made this. */
export const DEFAULT_ACCOUNT = '/api/v1/namespaces/default/serviceaccounts/default';
