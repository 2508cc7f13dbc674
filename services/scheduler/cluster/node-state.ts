import { lookUp } from '#api/meta';
import { amountOf } from '#api/pod-resources';
import type { Node } from '#api/types';
import type { PodShape } from './shape.ts';

/** A pod that takes up room on a node: it is bound there, its binding is on the way, or the room is held for it. */
export interface Placement {
  readonly uid: string;
  /** `namespace/name` */
  readonly key: string;
  readonly nodeName: string;
  readonly shape: PodShape;
  readonly isTerminating: boolean;
}

/** A node with the pods that are placed on it. */
export class NodeState {
  readonly name: string;
  readonly metadata: Node['metadata'];
  readonly spec: Node['spec'];
  readonly status: Node['status'];
  readonly #allocatable: ReadonlyMap<string, number>;
  readonly #requested = new Map<string, number>();
  readonly #pods = new Set<Placement>();

  constructor({ metadata, spec, status }: Pick<Node, 'metadata' | 'spec' | 'status'>, pods: Iterable<Placement>) {
    this.name = metadata.name;
    this.metadata = metadata;
    this.spec = spec;
    this.status = status;
    const allocatable = Object.entries(status.allocatable ?? {});
    this.#allocatable = new Map(allocatable.map(([resource, quantity]) => [resource, amountOf(resource, quantity)]));
    for (const pod of pods) this.count(pod, 1);
  }

  get pods(): Placement[] {
    return [...this.#pods];
  }

  get podCount(): number {
    return this.#pods.size;
  }

  label(key: string): string | undefined {
    return lookUp(this.metadata.labels, key);
  }

  allocatable(resource: string): number {
    return this.#allocatable.get(resource) ?? 0;
  }

  requested(resource: string): number {
    return this.#requested.get(resource) ?? 0;
  }

  count(pod: Placement, change: 1 | -1): void {
    if (change === 1) this.#pods.add(pod);
    else this.#pods.delete(pod);
    for (const [resource, amount] of pod.shape.requests) {
      this.#requested.set(resource, this.requested(resource) + change * amount);
    }
  }
}
