import { keyOf, type ObjectRef } from '#api/meta';
import { isPodFinished } from '#api/pod-state';
import { toTime } from '#api/time';
import type { Node, Pod } from '#api/types';
import { WorkQueue } from '#client/work-queue';
import type { Backoff } from '#process/backoff';
import { messageOf } from '#process/errors';
import type { NodeContext } from '../context.ts';
import { allocatableOf } from '../node/capacity.ts';
import type { PodIdentity } from '../runtime/runtime.ts';
import { ObjectWatches } from '../volumes/object-watches.ts';
import { admit } from './admission.ts';
import { grantResources } from './resize.ts';
import { PodWorker } from './worker.ts';

const RETRY: Backoff = { firstMs: 50, maxMs: 1000 };
/** For a pod that has left the API without waiting: it may already run elsewhere. */
const FORCED_GRACE_SECONDS = 1;
/** The queue's one key that is not a pod's uid. */
const ORPHANS = 'orphans';

export interface PodManagerOptions {
  readonly context: NodeContext;
  readonly runtimeName: string;
  readonly currentNode: () => Node | undefined;
  /** Whether a pod that no source lists may still be wanted by one that cannot be read. */
  readonly isInDoubt: (uid: string) => boolean;
}

interface Wish {
  readonly pod: Pod;
  readonly record: Pod | undefined;
}

/** Gives each pod that its sources want on this node a worker, and clears away the pods that none wants. */
export class PodManager {
  readonly #options: PodManagerOptions;
  readonly #watches: ObjectWatches;
  readonly #queue: WorkQueue;
  readonly #wanted = new Map<string, Wish>();
  readonly #workers = new Map<string, PodWorker>();
  /** The uids of the workers that are erasing their pods. There is no way back from that. */
  readonly #leaving = new Set<string>();
  #knowsEveryPod = false;

  constructor(options: PodManagerOptions) {
    const { clock, signal, log } = options.context;
    this.#options = options;
    this.#watches = new ObjectWatches(options.context);
    const work = (key: string): Promise<void> =>
      (key === ORPHANS ? this.#collectOrphans() : this.#sync(key)).catch((error: unknown) => {
        log.warn({ pod: key }, messageOf(error));
        throw error;
      });
    this.#queue = new WorkQueue({ clock, signal, concurrency: Infinity, backoff: RETRY, work });
    this.#queue.start();
  }

  get workers(): PodWorker[] {
    return [...this.#workers.values()];
  }

  get knowsEveryPod(): boolean {
    return this.#knowsEveryPod;
  }

  find(ref: ObjectRef): PodWorker | undefined {
    return this.workers.findLast(({ pod }) => keyOf(pod.metadata) === keyOf(ref));
  }

  /** `record` is the object that gets the pod's status: the pod itself, or a static pod's mirror. */
  want(pod: Pod, record: Pod | undefined): void {
    const { uid } = pod.metadata;
    this.#wanted.set(uid, { pod, record });
    this.#deliver(uid, this.#workers.get(uid)?.pod);
    this.#queue.mark(uid);
    // This pod may have shrunk.
    this.#retryResizes();
  }

  drop(uid: string, graceSeconds: number = FORCED_GRACE_SECONDS): void {
    const worker = this.#workers.get(uid);
    this.#wanted.delete(uid);
    if (worker === undefined || this.#leaving.has(uid)) return;
    const { pod } = worker;
    const deletion = {
      deletionTimestamp: toTime(this.#options.context.clock.nowMs()),
      deletionGracePeriodSeconds: graceSeconds,
    };
    this.#leaving.add(uid);
    worker.update({ pod: { ...pod, metadata: { ...pod.metadata, ...deletion } } }, undefined);
  }

  /** Every source has been read, so whatever else the node holds is left over. */
  sourcesAreComplete(): void {
    this.#knowsEveryPod = true;
    this.#queue.mark(ORPHANS);
  }

  runtimeChanged(uid: string): void {
    const worker = this.#workers.get(uid);
    if (worker) worker.observeAgain();
    else this.lookForOrphans();
  }

  lookForOrphans(): void {
    if (this.#knowsEveryPod) this.#queue.mark(ORPHANS);
  }

  hurry(): void {
    for (const worker of this.#workers.values()) worker.hurry();
  }

  async #sync(uid: string): Promise<void> {
    const worker = this.#workers.get(uid) ?? this.#welcome(uid);
    if (worker === undefined) return;
    const isLeaving = this.#leaving.has(uid);
    const { wakeAtMs, isTornDown } = await worker.sync();
    if (wakeAtMs !== undefined) this.#queue.markAfter(uid, wakeAtMs - this.#options.context.clock.nowMs());
    if (!isTornDown) return;
    this.#retryResizes();
    if (!isLeaving) return;
    await worker.erase();
    this.#workers.delete(uid);
    this.#leaving.delete(uid);
    for (const wanted of this.#wanted.keys())
      if (wanted === uid || !this.#workers.has(wanted)) this.#queue.mark(wanted);
  }

  /** A pod waits for an earlier one of its name to be gone, so that the two never run at once. */
  #welcome(uid: string): PodWorker | undefined {
    const wish = this.#wanted.get(uid);
    if (wish === undefined || this.find(wish.pod.metadata)) return undefined;
    const { context, currentNode } = this.#options;
    const neighbours = this.#neighboursOf(uid);
    const worker = this.#hire(wish.pod);
    this.#deliver(uid, undefined);
    const isNew = worker.pod.status.startTime === undefined && !isPodFinished(worker.pod);
    const verdict = isNew ? admit(wish.pod, neighbours, currentNode(), allocatableOf(context)) : undefined;
    if (verdict) worker.fail(verdict);
    return worker;
  }

  /** Hands a worker its pod's latest form, with as much of a resize as the node grants. */
  #deliver(uid: string, current: Pod | undefined): void {
    const [wish, worker] = [this.#wanted.get(uid), this.#workers.get(uid)];
    if (!wish || !worker || this.#leaving.has(uid)) return;
    const { context, currentNode } = this.#options;
    const allocatable = { ...currentNode()?.status.allocatable, ...allocatableOf(context) };
    worker.update(
      grantResources(wish.pod, current, () => this.#neighboursOf(uid), allocatable),
      wish.record,
    );
  }

  #retryResizes(): void {
    for (const [uid, worker] of this.#workers) {
      if (worker.pendingResize?.reason === 'Deferred' && !worker.isEnding) this.#deliver(uid, worker.pod);
    }
  }

  /** The other pods that hold a share of the node. */
  #neighboursOf(uid: string): Pod[] {
    return [...this.#workers].flatMap(([other, { pod, isEnding }]) =>
      other === uid || this.#leaving.has(other) || isEnding || isPodFinished(pod) ? [] : pod,
    );
  }

  #hire(pod: Pod): PodWorker {
    const { context, runtimeName } = this.#options;
    const { uid } = pod.metadata;
    const worker = new PodWorker(pod, {
      context,
      runtimeName,
      watches: this.#watches,
      wake: () => this.#queue.mark(uid),
    });
    this.#workers.set(uid, worker);
    return worker;
  }

  async #collectOrphans(): Promise<void> {
    const { runtime, disk } = this.#options.context.machine;
    const [running, stored] = await Promise.all([runtime.listPods(), disk.listPodUids()]);
    for (const identity of [...running, ...stored.map((uid) => ({ uid, name: uid, namespace: '' }))]) {
      if (this.#workers.has(identity.uid) || this.#wanted.has(identity.uid)) continue;
      if (this.#options.isInDoubt(identity.uid)) continue;
      this.#hire(standInFor(identity));
      this.drop(identity.uid);
    }
  }
}

/** Stopping a pod takes no spec. */
function standInFor(identity: PodIdentity): Pod {
  const metadata = { ...identity, resourceVersion: '', creationTimestamp: '' };
  return { apiVersion: 'v1', kind: 'Pod', metadata, spec: { containers: [] }, status: {} };
}
