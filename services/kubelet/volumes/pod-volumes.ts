import type { Pod, Volume } from '#api/types';
import { WorkQueue } from '#client/work-queue';
import type { Backoff } from '#process/backoff';
import { messageOf } from '#process/errors';
import type { NodeContext } from '../context.ts';
import { allocatableOf } from '../node/capacity.ts';
import { DATA_KINDS, type ReferencedObjects } from '../pods/referenced-objects.ts';
import { StepError } from '../pods/setback.ts';
import { contentOf, projectionOf } from './content.ts';
import type { ObjectWatches } from './object-watches.ts';
import { PodTokens } from './tokens.ts';

const REFRESH_BACKOFF: Backoff = { firstMs: 200, maxMs: 30_000 };

export interface MountedVolume {
  readonly path: string;
  readonly readOnly: boolean;
}

export interface PodVolumesOptions {
  readonly context: NodeContext;
  readonly watches: ObjectWatches;
  readonly objects: ReferencedObjects;
  readonly currentPod: () => Pod;
  /** An object that a volume needs has changed, so a mount that failed is worth another try. */
  readonly onSourceChanged: () => void;
}

const hasToken = ({ projected }: Volume): boolean =>
  projected?.sources?.some((part) => part.serviceAccountToken) ?? false;

/** Mounts one pod's volumes, and keeps those made of files up to date. */
export class PodVolumes {
  readonly mounted = new Map<string, MountedVolume>();
  readonly #options: PodVolumesOptions;
  readonly #tokens: PodTokens;
  readonly #stopping = new AbortController();
  /** Its keys are volumes' names. It starts once all are mounted, so that a refresh never overlaps the first write. */
  readonly #refreshes: WorkQueue;
  readonly #writes = new Set<Promise<unknown>>();
  #isWatching = false;

  constructor(options: PodVolumesOptions) {
    this.#options = options;
    this.#tokens = new PodTokens(options.context);
    this.#refreshes = new WorkQueue({
      clock: options.context.clock,
      signal: this.#stopping.signal,
      concurrency: 1,
      backoff: REFRESH_BACKOFF,
      work: (name) => this.#write(name),
    });
  }

  get areMounted(): boolean {
    return this.#volumes().every(({ name }) => this.mounted.has(name));
  }

  async mount(): Promise<void> {
    this.#watchSources();
    const missing = this.#volumes().filter(({ name }) => !this.mounted.has(name));
    const results = await Promise.allSettled(missing.map(({ name }) => this.#write(name)));
    for (const result of results) if (result.status === 'rejected') throw result.reason;
    this.#refreshes.start();
  }

  /** The pod's labels, annotations or resources have changed. */
  refreshDownwardApi(): void {
    for (const volume of this.#volumes()) {
      if (projectionOf(volume)?.sources?.some((part) => part.downwardAPI)) this.#refreshes.mark(volume.name);
    }
  }

  async unmount(): Promise<void> {
    this.#stopping.abort();
    await Promise.allSettled(this.#writes);
    await this.#options.context.machine.disk.unmountVolumes(this.#options.currentPod().metadata.uid);
  }

  #volumes(): Volume[] {
    return this.#options.currentPod().spec.volumes ?? [];
  }

  /** Nothing in a simulated container could read a token, and minting one for each would be most of a big cluster's load. */
  #isLeftEmpty(volume: Volume): boolean {
    return this.#options.context.machine.facts.isSimulated && hasToken(volume);
  }

  #watchSources(): void {
    if (this.#isWatching) return;
    this.#isWatching = true;
    const { watches, currentPod, onSourceChanged } = this.#options;
    for (const volume of this.#volumes().filter((candidate) => !this.#isLeftEmpty(candidate))) {
      const onChange = (): void => {
        this.#refreshes.mark(volume.name);
        onSourceChanged();
      };
      for (const { configMap, secret } of projectionOf(volume)?.sources ?? []) {
        const name = (configMap ?? secret)?.name;
        const kind = DATA_KINDS[configMap ? 'configmap' : 'secret'];
        if (name) watches.add(kind, currentPod().metadata.namespace, name, onChange, this.#stopping.signal);
      }
    }
  }

  async #write(name: string): Promise<void> {
    const { context, objects, currentPod } = this.#options;
    const pod = currentPod();
    const volume = this.#volumes().find((candidate) => candidate.name === name) ?? { name };
    if (this.#isLeftEmpty(volume)) return void this.mounted.set(name, { path: '', readOnly: true });
    try {
      const content = await contentOf(pod, volume, {
        objects,
        allocatable: allocatableOf(context),
        token: (projection) => this.#tokens.get(pod, projection),
      });
      if (this.#stopping.signal.aborted) return;
      const write = context.machine.disk.mountVolume(pod, name, content);
      this.#writes.add(write);
      const path = await write.finally(() => this.#writes.delete(write));
      this.mounted.set(name, {
        path,
        readOnly: content.type === 'files' || (content.type === 'host' && content.readOnly),
      });
    } catch (error) {
      throw new StepError('FailedMount', `MountVolume.SetUp failed for volume "${name}" : ${messageOf(error)}`);
    }
    if (hasToken(volume)) this.#refreshes.markAfter(name, this.#tokens.nextRenewalAtMs - context.clock.nowMs());
  }
}
