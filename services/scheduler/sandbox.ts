// For tests: a planner with a made-up cluster around it.
import { keyOf } from '#api/meta';
import type { Node, ObjectMeta, Pod, PodDisruptionBudget, PodSpec, StoredMeta } from '#api/types';
import { Cache } from '#client/cache';
import type { ClusterObjects, Profile } from './framework/plugin.ts';
import { type Decision, Planner } from './planner.ts';
import { providers } from './providers.ts';

export const HOSTNAME = 'kubernetes.io/hostname';

export const metadataOf = (name: string, more: ObjectMeta = {}): StoredMeta => ({
  name,
  uid: name,
  resourceVersion: '1',
  creationTimestamp: '2025-01-01T00:00:00Z',
  ...more,
});

interface NodeSketch extends Pick<ObjectMeta, 'labels'> {
  readonly spec?: Node['spec'];
  readonly allocatable?: Record<string, string>;
}

export const makeNode = (name: string, { labels, spec = {}, allocatable }: NodeSketch = {}): Node => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: metadataOf(name, { labels: { [HOSTNAME]: name, ...labels } }),
  spec,
  status: { allocatable: { cpu: '4', memory: '10000', pods: '110', ...allocatable } },
});

export interface PodSketch extends Partial<PodSpec>, Pick<ObjectMeta, 'labels' | 'namespace' | 'deletionTimestamp'> {
  readonly requests?: Record<string, string>;
  /** The name and uid of its controller. */
  readonly owner?: string;
}

export function makePod(name: string, sketch: PodSketch = {}): Pod {
  const { labels, namespace = 'default', deletionTimestamp, requests, owner, ...spec } = sketch;
  const ownerReferences = owner
    ? [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: owner, uid: owner, controller: true }]
    : [];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: metadataOf(name, { labels, namespace, deletionTimestamp, ownerReferences }),
    spec: { schedulerName: 'default-scheduler', containers: [{ name: 'main', resources: { requests } }], ...spec },
    status: {},
  };
}

export class Sandbox {
  readonly objects: ClusterObjects = {
    services: new Cache(),
    namespaces: new Cache(),
    claims: new Cache(),
    volumes: new Cache(),
    storageClasses: new Cache(),
  };
  readonly budgets = new Cache<PodDisruptionBudget>();
  readonly pods = new Cache<Pod>();
  readonly planner: Planner;

  constructor(nodes: readonly Node[], profile: Profile = providers.DefaultProvider) {
    const { objects, budgets } = this;
    this.planner = new Planner({ schedulerName: 'default-scheduler', profile, objects, budgets, onWork() {} });
    for (const node of nodes) this.planner.nodeChanged(node, undefined);
    this.pods.onChange((now, before) => this.planner.podChanged(now, before));
  }

  add(name: string, sketch?: PodSketch): this {
    this.pods.put(makePod(name, sketch));
    return this;
  }

  remove(name: string): this {
    this.pods.remove(makePod(name));
    return this;
  }

  /** Takes every decision that is due, and gives the first for each pod, by its key. */
  decide(): Map<string, Decision> {
    const decisions = new Map<string, Decision>();
    for (let next = this.planner.next(); next; next = this.planner.next()) {
      const key = keyOf(next.pod.metadata);
      if (!decisions.has(key)) decisions.set(key, next);
    }
    return decisions;
  }

  /** What becomes of the pod now: its node, why it has none, or `parked` if it gets no turn. */
  outcomeOf(name: string): string {
    const decision = this.decide().get(`default/${name}`);
    if (!decision) return 'parked';
    if (decision.action === 'bind') return decision.nodeName;
    if (decision.action === 'wait') return decision.why;
    const victims = decision.action === 'preempt' ? decision.victims.map(({ uid }) => uid).sort() : [];
    return [decision.action, decision.nodeName, ...victims].join(' ');
  }

  schedule(name: string, sketch?: PodSketch): string {
    return this.add(name, sketch).outcomeOf(name);
  }
}
