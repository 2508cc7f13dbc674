import { sameJson } from '#api/equal';
import type { Node } from '#api/types';
import { NodeState, type Placement } from './node-state.ts';

export interface ClusterListener {
  /** A node came, went or changed in a way that a plugin can see. */
  nodesChanged(change: 'node-added' | 'node-changed'): void;
  podCounted(pod: Placement, node: NodeState, change: 1 | -1): void;
}

/** Most updates of a node are heartbeats, which change none of this. */
const visiblePart = ({ metadata, spec, status }: Node | NodeState): unknown => [
  metadata.labels,
  spec.taints,
  spec.unschedulable,
  status.allocatable,
];

/** Which pods are where. Pods go by uid, so one that is recreated under its old name is another pod. */
export class Cluster {
  readonly #nodes = new Map<string, NodeState>();
  /** A pod may be seen before its node is, and may outlast it. */
  readonly #placements = new Map<string, Placement>();
  readonly #listener: ClusterListener;

  constructor(listener: ClusterListener) {
    this.#listener = listener;
  }

  get nodes(): NodeState[] {
    return [...this.#nodes.values()];
  }

  placementOf(uid: string): Placement | undefined {
    return this.#placements.get(uid);
  }

  putNode(node: Node): void {
    const { name } = node.metadata;
    const before = this.#nodes.get(name);
    if (before && sameJson(visiblePart(before), visiblePart(node))) return;
    const pods = before?.pods ?? [...this.#placements.values()].filter((pod) => pod.nodeName === name);
    this.#nodes.set(name, new NodeState(node, pods));
    this.#listener.nodesChanged(before ? 'node-changed' : 'node-added');
  }

  removeNode(name: string): void {
    if (this.#nodes.delete(name)) this.#listener.nodesChanged('node-changed');
  }

  place(pod: Placement): void {
    this.remove(pod.uid);
    this.#placements.set(pod.uid, pod);
    this.#count(pod, 1);
  }

  /** Returns whether the pod was placed. */
  remove(uid: string): boolean {
    const pod = this.#placements.get(uid);
    if (pod) this.#count(pod, -1);
    return this.#placements.delete(uid);
  }

  #count(pod: Placement, change: 1 | -1): void {
    const node = this.#nodes.get(pod.nodeName);
    if (!node) return;
    node.count(pod, change);
    this.#listener.podCounted(pod, node, change);
  }
}
