import { isDeleting, keyOf } from '#api/meta';
import { isPodFinished } from '#api/pod-state';
import type { Node, Pod, PodDisruptionBudget } from '#api/types';
import type { Cache } from '#client/cache';
import { Cluster } from './cluster/cluster.ts';
import type { Placement } from './cluster/node-state.ts';
import { type PodShape, shapeOf } from './cluster/shape.ts';
import { diagnose, type Diagnosis } from './framework/diagnosis.ts';
import type { Change, ClusterObjects, Prerequisite, Profile } from './framework/plugin.ts';
import { planPreemption } from './framework/preemption.ts';
import { Ranking } from './framework/ranking.ts';
import { SchedulingQueue } from './queue.ts';

/** Every ranking hears of every placement, so only those of the latest shapes are kept. */
const MAX_RANKINGS = 16;

export type Decision = { readonly pod: Pod } & (
  | { readonly action: 'bind'; readonly nodeName: string; readonly why: string }
  | { readonly action: 'prepare'; readonly nodeName: string; readonly prerequisites: readonly Prerequisite[] }
  | {
      readonly action: 'preempt';
      readonly nodeName: string;
      readonly victims: readonly Placement[];
      readonly why: string;
    }
  | { readonly action: 'wait'; readonly why: string }
);

interface PendingPod {
  pod: Pod;
  shape: PodShape;
  /** Its binding is on the way, and it is assumed to succeed. */
  isBinding: boolean;
  /** The pods that are leaving to make room for it. */
  victims: readonly Placement[];
}

export interface PlannerOptions {
  readonly schedulerName: string;
  readonly profile: Profile;
  readonly objects: ClusterObjects;
  readonly budgets: Cache<PodDisruptionBudget>;
  /** Called when `next` may have a decision again. */
  readonly onWork: () => void;
}

function placementOf(pod: Pod, shape: PodShape, nodeName: string): Placement {
  return { uid: pod.metadata.uid, key: keyOf(pod.metadata), nodeName, shape, isTerminating: isDeleting(pod) };
}

/** Decides where pods go, with no I/O. A decision takes its room at once, so the next need not wait for the write. */
export class Planner {
  readonly #options: PlannerOptions;
  readonly #queue = new SchedulingQueue();
  readonly #pending = new Map<string, PendingPod>();
  readonly #rankings = new Map<string, Ranking>();
  /** Shapes that fit nowhere, even by preemption, since the last change. It spares their other replicas the search. */
  readonly #hopeless = new Map<string, Diagnosis>();
  readonly #cluster = new Cluster({
    nodesChanged: (change) => this.surroundingsChanged(change),
    podCounted: (pod, node, change) => {
      if (this.#hopeless.size > 0) this.#hopeless.clear();
      for (const ranking of this.#rankings.values()) ranking.podCounted(pod, node, change);
    },
  });

  constructor(options: PlannerOptions) {
    this.#options = options;
  }

  get pendingCount(): number {
    return this.#pending.size;
  }

  isBinding(uid: string): boolean {
    return this.#pending.get(uid)?.isBinding ?? false;
  }

  /** Anything but a pod has changed. */
  surroundingsChanged(change: Change): void {
    this.#rankings.clear();
    this.#hopeless.clear();
    this.#wake(change);
  }

  nodeChanged(now: Node | undefined, before: Node | undefined): void {
    if (now) this.#cluster.putNode(now);
    else if (before) this.#cluster.removeNode(before.metadata.name);
  }

  podChanged(now: Pod | undefined, before: Pod | undefined): void {
    const uid = (now ?? before)?.metadata.uid ?? '';
    if (!now || isPodFinished(now)) this.#forget(uid);
    else if (now.spec.nodeName) this.#noteBound(now, now.spec.nodeName);
    else if (this.#isOursToPlace(now)) this.#notePending(now);
    else this.#forget(uid);
  }

  /** Takes back a decision that was not carried out, and gives the pod another turn. */
  retry(uid: string): void {
    const pending = this.#pending.get(uid);
    if (!pending) return;
    pending.isBinding = false;
    pending.victims = [];
    this.#release(uid);
    this.#enqueue(pending);
  }

  /** The decision for the most urgent pod, if any is ready for one. */
  next(): Decision | undefined {
    const uid = this.#queue.pop() ?? '';
    const pending = this.#pending.get(uid);
    if (!pending) return undefined;
    // Room that is held for the pod must not count against it.
    const heldNode = this.#cluster.placementOf(uid)?.nodeName;
    this.#cluster.remove(uid);
    const decision = this.#decide(pending, heldNode);
    const nodeName = decision.action === 'wait' ? undefined : decision.nodeName;
    if (nodeName !== undefined) this.#cluster.place(placementOf(pending.pod, pending.shape, nodeName));
    if (heldNode !== undefined && heldNode !== nodeName) this.#wake('pod-removed');
    if (nodeName !== undefined && heldNode !== nodeName) this.#wake('pod-added');
    return decision;
  }

  #decide(pending: PendingPod, heldNode: string | undefined): Decision {
    const { pod, shape } = pending;
    const ranking = this.#rankingFor(shape);
    const choice = ranking.best(heldNode ?? pod.status.nominatedNodeName);
    if (!choice) return this.#decideUnfit(pending, ranking, heldNode);
    const { node, total, fitting, considered } = choice;
    const why = `${fitting} of ${considered} nodes fit, and ${node.name} scored ${Math.round(total)}`;
    const prerequisites = ranking.prerequisites(node);
    pending.isBinding = prerequisites.length === 0;
    if (pending.isBinding) return { pod, action: 'bind', nodeName: node.name, why };
    this.#queue.park(pod.metadata.uid, shape.priority, ['storage-changed', 'node-changed']);
    return { pod, action: 'prepare', nodeName: node.name, prerequisites };
  }

  #decideUnfit(pending: PendingPod, ranking: Ranking, heldNode: string | undefined): Decision {
    const { pod, shape } = pending;
    const known = this.#hopeless.get(shape.key);
    const diagnosis = known ?? diagnose(ranking, this.#cluster.nodes.length);
    const { message: why, retryOn } = diagnosis;
    this.#queue.park(pod.metadata.uid, shape.priority, retryOn);
    if (known || pod.spec.preemptionPolicy === 'Never') return { pod, action: 'wait', why };
    // The cache may not show yet that the victims are terminating, and planning afresh could choose others as well.
    const isLeaving = ({ uid }: Placement): boolean => this.#cluster.placementOf(uid) !== undefined;
    const stillHelps = heldNode !== undefined && pending.victims.some(isLeaving) && this.#isCrowded(ranking, heldNode);
    if (stillHelps) return { pod, action: 'preempt', nodeName: heldNode, victims: [], why };
    const plan = planPreemption(shape.priority, ranking, this.#options.budgets.list());
    if (!plan) {
      if (this.#hopeless.size < MAX_RANKINGS) this.#hopeless.set(shape.key, diagnosis);
      return { pod, action: 'wait', why };
    }
    // A pod for which room is only held just loses the room.
    const onlyHeld = plan.victims.filter(({ uid }) => this.#pending.get(uid)?.isBinding === false);
    for (const { uid } of onlyHeld) this.retry(uid);
    pending.victims = plan.victims.filter((victim) => !onlyHeld.includes(victim));
    return { pod, action: 'preempt', nodeName: plan.node.name, victims: pending.victims, why };
  }

  /** Whether other pods are what keeps the pod off the node. */
  #isCrowded(ranking: Ranking, nodeName: string): boolean {
    const rejection = ranking.rejections().find(({ node }) => node.name === nodeName);
    return rejection?.plugin.retryOn?.includes('pod-removed') ?? false;
  }

  #rankingFor(shape: PodShape): Ranking {
    const { profile, objects } = this.#options;
    const ranking =
      this.#rankings.get(shape.key) ?? new Ranking(shape, profile, { ...objects, nodes: this.#cluster.nodes });
    this.#rankings.delete(shape.key);
    this.#rankings.set(shape.key, ranking);
    const [oldest = ''] = this.#rankings.keys();
    if (this.#rankings.size > MAX_RANKINGS) this.#rankings.delete(oldest);
    return ranking;
  }

  #isOursToPlace(pod: Pod): boolean {
    return (
      pod.spec.schedulerName === this.#options.schedulerName && !pod.spec.schedulingGates?.length && !isDeleting(pod)
    );
  }

  #notePending(pod: Pod): void {
    const before = this.#pending.get(pod.metadata.uid);
    const pending = { isBinding: false, victims: [], ...before, pod, shape: shapeOf(pod) };
    this.#pending.set(pod.metadata.uid, pending);
    if (!pending.isBinding && pending.shape.key !== before?.shape.key) this.#enqueue(pending);
  }

  #noteBound(bound: Pod, nodeName: string): void {
    // Without its node's name, the pod has the shape that it was assumed with.
    const pod = placementOf(bound, shapeOf({ ...bound, spec: { ...bound.spec, nodeName: undefined } }), nodeName);
    this.#pending.delete(pod.uid);
    this.#queue.delete(pod.uid);
    const before = this.#cluster.placementOf(pod.uid);
    const isInPlace = before?.nodeName === pod.nodeName && before.shape.key === pod.shape.key;
    if (isInPlace && before.isTerminating === pod.isTerminating) return;
    this.#release(pod.uid);
    this.#cluster.place(pod);
    this.#wake('pod-added');
  }

  #forget(uid: string): void {
    this.#pending.delete(uid);
    this.#queue.delete(uid);
    this.#release(uid);
  }

  #release(uid: string): void {
    if (this.#cluster.remove(uid)) this.#wake('pod-removed');
  }

  #enqueue({ pod, shape }: PendingPod): void {
    this.#queue.push(pod.metadata.uid, shape.priority);
    this.#options.onWork();
  }

  #wake(change: Change): void {
    if (this.#queue.wake(change)) this.#options.onWork();
  }
}
