// What the server sends and the page draws. Every list has a limit, so a view is small at any size of cluster.
import type { TimelineRecord } from '#process/timeline/record';
import type { LabState } from '#rpc/lab-verbs';

export type Mood = 'good' | 'waiting' | 'bad' | 'idle';

/** The first few of a list, and how long the whole is. */
export interface Some<T> {
  readonly items: readonly T[];
  readonly total: number;
}

export interface PodView {
  /** `namespace/name` */
  readonly key: string;
  /** As in kubectl's STATUS column. */
  readonly status: string;
  readonly mood: Mood;
}

export interface NodeView {
  readonly name: string;
  readonly status: 'Ready' | 'NotReady' | 'Cordoned' | 'Unregistered';
  /** Only the total, for a node that is drawn as one square among many. */
  readonly pods: Some<PodView>;
}

export interface ProcessView {
  readonly name: string;
  readonly state: string;
  readonly leads: boolean;
}

export interface HostView extends Omit<LabState['hosts'][number], 'nodes'> {
  readonly processes: readonly ProcessView[];
  readonly nodes: readonly NodeView[];
}

export interface BackendView {
  readonly address: string;
  /** `namespace/name` */
  readonly pod: string | undefined;
  readonly node: string | undefined;
  readonly isReady: boolean;
  readonly servedPerSecond: number;
  readonly missedPerSecond: number;
}

export interface ServiceView {
  /** `namespace/name` */
  readonly key: string;
  readonly ports: string;
  readonly nodePort: number | undefined;
  readonly servedPerSecond: number;
  readonly backends: Some<BackendView>;
}

export interface Second {
  readonly atMs: number;
  readonly served: number;
  readonly missed: number;
  readonly failed: number;
}

export interface View {
  readonly runtime: LabState['runtime'];
  readonly faults: LabState['faults'];
  /** For how long the API has not answered. Meanwhile objects are shown as they were last seen. */
  readonly apiSilentMs: number | undefined;
  readonly hasTimeline: boolean;
  readonly totals: Readonly<Record<'nodes' | 'readyNodes' | 'pods' | 'readyPods', number>>;
  readonly hosts: readonly HostView[];
  /** Nodes that are on none of the lab's hosts. */
  readonly otherNodes: readonly NodeView[];
  readonly unscheduled: Some<PodView>;
  readonly services: Some<ServiceView>;
  readonly plot: { readonly seconds: readonly Second[]; readonly faults: readonly TimelineRecord[] };
  /** The newest first. */
  readonly timeline: readonly TimelineRecord[];
}

export interface ObjectDetails {
  readonly facts: readonly (readonly [name: string, value: string])[];
  readonly containers: readonly string[];
  readonly pods: Some<PodView>;
  readonly why: readonly TimelineRecord[];
}
