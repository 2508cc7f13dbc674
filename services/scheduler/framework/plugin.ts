import type { Kind } from '#api/kind';
import type { ObjectRef } from '#api/meta';
import type { Namespace, PersistentVolume, PersistentVolumeClaim, Service, StorageClass } from '#api/types';
import type { Cache } from '#client/cache';
import type { NodeState, Placement } from '../cluster/node-state.ts';
import type { PodShape } from '../cluster/shape.ts';

export const MAX_SCORE = 10;

/** Why a node is unfit, in the words of the pod's event. */
export type Reasons = readonly string[];
export const fits: Reasons = [];

/** What can make an unfit node fit. */
export type Change =
  | 'node-added'
  | 'node-changed'
  | 'pod-added'
  | 'pod-removed'
  | 'storage-changed'
  | 'service-changed'
  | 'namespace-changed';

/** The objects that plugins may consult. When one changes, every plugin is asked afresh. */
export interface ClusterObjects {
  readonly services: Cache<Service>;
  readonly namespaces: Cache<Namespace>;
  readonly claims: Cache<PersistentVolumeClaim>;
  readonly volumes: Cache<PersistentVolume>;
  readonly storageClasses: Cache<StorageClass>;
}

export interface ClusterView extends ClusterObjects {
  readonly nodes: readonly NodeState[];
}

/** Something that must come true before the pod is bound, and the merge patch, if any, that sets it going. */
export interface Prerequisite {
  readonly waitingFor: string;
  readonly write?: { readonly kind: Kind; readonly ref: ObjectRef; readonly patch: unknown };
}

/** Beyond its own node, whose answers a pod may have changed: those in the same domain of these node labels, or all. */
export type Reach = readonly string[] | 'everywhere';

/** A plugin's answers for one shape of pod. Each is kept until the node's pods change, or `observe` says otherwise. */
export interface PodRules {
  /** Why no node will do. */
  readonly refusal?: string;
  readonly filter?: (node: NodeState) => Reasons;
  /** From 0 to `MAX_SCORE`. */
  readonly score?: (node: NodeState) => number;
  /** A score on any scale. Among the nodes that fit, the lowest counts as 0 and the highest as `MAX_SCORE`. */
  readonly preference?: (node: NodeState) => number;
  /**
   * For rules whose answer for one node depends on the pods of others. It hears of every placed pod, and then of each
   * that comes or goes, and says how far that reaches.
   */
  readonly observe?: (other: Placement, node: NodeState, change: 1 | -1) => Reach;
  /** Asked only of the chosen node. */
  readonly prerequisites?: (node: NodeState) => Prerequisite[];
}

/** A predicate filters, and a priority scores or prefers. */
export interface SchedulerPlugin {
  readonly name: string;
  /** The changes after which a pod that this plugin turned away is tried again. */
  readonly retryOn?: readonly Change[];
  forPod(pod: PodShape, cluster: ClusterView): PodRules;
}

export interface Profile {
  readonly predicates: readonly SchedulerPlugin[];
  readonly priorities: readonly { readonly plugin: SchedulerPlugin; readonly weight: number }[];
}
