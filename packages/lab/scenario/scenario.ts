// A scenario, once its file has been read: every name is checked and every random step is drawn.
import type { Fault } from '../supervisor/protocol.ts';

export interface Manifest {
  readonly file: string;
  readonly text: string;
}

/** What one request is. A TCP one succeeds when a reply comes, since a proxy accepts even with no backend. */
export type Probe = { readonly timeoutMs: number } & (
  | { readonly protocol: 'http'; readonly path: string }
  | { readonly protocol: 'tcp'; readonly send: string }
);

export interface Traffic {
  readonly namespace: string;
  readonly service: string;
  /** The Service's first port, unless given. */
  readonly port: number | undefined;
  /** The node that sends to the ClusterIP. Without one, the machine sends to the NodePort. */
  readonly fromNode: string | undefined;
  readonly perSecond: number;
  readonly probe: Probe;
}

export type Step =
  /** Several at once, as when a zone is lost. A target may be `leader/NAME`, which is looked up at the time. */
  | { readonly kind: 'faults'; readonly faults: readonly Fault[] }
  | { readonly kind: 'wait'; readonly durationMs: number }
  | { readonly kind: 'ready'; readonly withinMs: number }
  | { readonly kind: 'run'; readonly command: string; readonly withinMs: number | undefined };

export interface Scenario {
  readonly name: string;
  /** Where commands run, and what paths are relative to. */
  readonly folder: string;
  readonly seed: number;
  readonly manifests: readonly Manifest[];
  readonly traffic: readonly Traffic[];
  readonly steps: readonly Step[];
  readonly maxErrorPercent: number | undefined;
  readonly maxOutageMs: number | undefined;
}

export const LEADER_PREFIX = 'leader/';
export const LEADERS = ['scheduler', 'controller-manager'];

export interface RequestResult {
  /** When it was sent. */
  readonly atMs: number;
  readonly error: string | undefined;
}

export interface Check {
  readonly name: string;
  readonly passed: boolean;
  readonly found: string;
}

/** What a run leaves. Its times count from the run's start. */
export interface Report {
  readonly name: string;
  readonly seed: number;
  readonly passed: boolean;
  readonly durationMs: number;
  readonly checks: readonly Check[];
  readonly faults: readonly { readonly atMs: number; readonly message: string }[];
  readonly readyPods: readonly { readonly atMs: number; readonly count: number }[];
  readonly traffic: readonly { readonly name: string; readonly requests: readonly RequestResult[] }[];
}
