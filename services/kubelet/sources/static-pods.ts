import { type Node, Pod } from '#api/kinds';
import { isDeleting, keyOf } from '#api/meta';
import { isMirrorPod } from '#api/pod-references';
import type { Cache } from '#client/cache';
import { unlessRefused } from '#client/client';
import { WorkQueue } from '#client/work-queue';
import type { Backoff } from '#process/backoff';
import { messageOf } from '#process/errors';
import type { NodeContext } from '../context.ts';
import type { PodManager } from '../pods/manager.ts';
import { gracePeriodOf } from '../pods/view.ts';
import { mirroredUid, mirrorOf, parseManifest } from './manifest.ts';
import type { ManifestReader } from './manifest-readers.ts';

const RETRY: Backoff = { firstMs: 200, maxMs: 10_000 };
/** A file is read only once it has been left alone this long, so that a writer can finish. */
const SETTLE_MS = 200;

export interface StaticPodsOptions {
  readonly context: NodeContext;
  readonly pods: PodManager;
  readonly readers: readonly ManifestReader[];
  readonly currentNode: () => Node | undefined;
}

interface Manifest {
  readonly reader: ManifestReader;
  /** From the last time that it made sense. */
  readonly pods: Pod[];
  readonly problem?: string;
}

/** Runs the pods of the node's own manifests, and keeps a mirror of each in the API. */
export class StaticPods {
  readonly #options: StaticPodsOptions;
  readonly #manifests = new Map<string, Manifest>();
  /** Its keys are the readers' locations. */
  readonly #reads: WorkQueue;
  /** Its keys are pods' keys. */
  readonly #mirroring: WorkQueue;
  #running = new Map<string, Pod>();
  #apiPods: Cache<Pod> | undefined;

  constructor(options: StaticPodsOptions) {
    const { clock, signal, log } = options.context;
    this.#options = options;
    const queueFor = (what: string, work: (key: string) => Promise<void>): WorkQueue =>
      new WorkQueue({
        clock,
        signal,
        concurrency: Infinity,
        backoff: RETRY,
        work: (key) =>
          work(key).catch((error: unknown) => {
            log.warn(`cannot ${what} ${key}: ${messageOf(error)}`);
            throw error;
          }),
      });
    this.#reads = queueFor('read', (location) => this.#read(location));
    this.#mirroring = queueFor('mirror', (key) => this.#mirror(key));
  }

  /** Resolves once every source has been tried. */
  async start(): Promise<void> {
    const first = this.#options.readers.map(({ location }) =>
      this.#read(location).catch(() => this.#reads.mark(location)),
    );
    await Promise.all(first);
    this.#reads.start();
  }

  /** Whether a pod that an earlier kubelet started may be that of a manifest which this one has never been able to read. */
  isInDoubt(uid: string): boolean {
    return this.#neverRead().some(({ reader }) => uid.startsWith(`${reader.source}-`));
  }

  #neverRead(): Manifest[] {
    return [...this.#manifests.values()].filter(({ pods, problem }) => problem !== undefined && pods.length === 0);
  }

  /** `apiPods` has been filled. */
  mirrorInto(apiPods: Cache<Pod>): void {
    this.#apiPods = apiPods;
    apiPods.onChange((now, before) => {
      const changed = now ?? before;
      if (changed && isMirrorPod(changed)) this.#refresh(keyOf(changed.metadata));
    });
    this.#mirroring.start();
  }

  async #read(location: string): Promise<void> {
    const reader = this.#options.readers.find((candidate) => candidate.location === location);
    if (reader === undefined) return;
    this.#reads.markAfter(location, reader.periodMs);
    const names = await reader.list(() => this.#reads.markAfter(location, SETTLE_MS));
    const doubts = this.#neverRead().length;
    for (const name of names) this.#manifests.set(name, await this.#load(reader, name));
    for (const [name, manifest] of this.#manifests) {
      if (manifest.reader === reader && !names.includes(name)) this.#manifests.delete(name);
    }
    this.#apply();
    if (this.#neverRead().length >= doubts) return;
    this.#options.pods.lookForOrphans();
    for (const mirror of this.#apiPods?.list().filter(isMirrorPod) ?? []) this.#mirroring.mark(keyOf(mirror.metadata));
  }

  async #load(reader: ManifestReader, name: string): Promise<Manifest> {
    const { context, currentNode } = this.#options;
    try {
      return { reader, pods: await parseManifest(await reader.read(name), context.node.name, reader.source) };
    } catch (error) {
      const before = this.#manifests.get(name);
      const problem = `The manifest ${name} is ignored: ${messageOf(error)}`;
      const node = currentNode();
      if (problem !== before?.problem) context.log.warn(problem);
      if (node) context.events.warning(node, 'InvalidManifest', problem);
      return { reader, pods: before?.pods ?? [], problem };
    }
  }

  #apply(): void {
    const before = this.#running;
    // Of two pods with one name, that of the manifest whose name sorts first runs.
    const manifests = [...this.#manifests].sort(([one], [other]) => (one < other ? 1 : -1));
    this.#running = new Map(manifests.flatMap(([, { pods }]) => pods).map((pod) => [keyOf(pod.metadata), pod]));
    for (const key of new Set([...before.keys(), ...this.#running.keys()])) {
      const old = before.get(key);
      if (old?.metadata.uid === this.#running.get(key)?.metadata.uid) continue;
      if (old) this.#options.pods.drop(old.metadata.uid, gracePeriodOf(old));
      this.#refresh(key);
    }
  }

  #refresh(key: string): void {
    const pod = this.#running.get(key);
    const mirror = this.#apiPods?.get(key);
    if (pod)
      this.#options.pods.want(
        pod,
        mirror && mirroredUid(mirror) === pod.metadata.uid && !isDeleting(mirror) ? mirror : undefined,
      );
    this.#mirroring.mark(key);
  }

  async #mirror(key: string): Promise<void> {
    const { context, currentNode } = this.#options;
    const [pod, mirror, node] = [this.#running.get(key), this.#apiPods?.get(key), currentNode()];
    const shown = mirror && mirroredUid(mirror);
    const isOutdated = shown !== undefined && (pod ? shown !== pod.metadata.uid : !this.isInDoubt(shown));
    if (mirror && isMirrorPod(mirror) && (isDeleting(mirror) || isOutdated)) {
      await unlessRefused(
        context.client.delete(Pod, mirror.metadata, { gracePeriodSeconds: 0 }),
        'NotFound',
        'Conflict',
      );
    } else if (pod && node && !mirror) {
      await unlessRefused(context.client.create(Pod, mirrorOf(pod, node)), 'AlreadyExists');
    }
  }
}
