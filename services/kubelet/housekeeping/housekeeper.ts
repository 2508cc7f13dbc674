import { join } from 'node:path';
import { toUnits } from '#api/quantity';
import { messageOf } from '#process/errors';
import { sleepUntilTick } from '#process/tick';
import { logFileOf } from '../containers/container-config.ts';
import type { NodeContext } from '../context.ts';
import { type LogLimits, rotateLog } from '../logs/rotation.ts';
import type { Pressure } from '../node/status.ts';
import type { PodManager } from '../pods/manager.ts';
import { isAlive } from '../pods/view.ts';
import type { PodWorker } from '../pods/worker.ts';
import {
  chooseVictim,
  exceededStorageLimit,
  hasStorageLimit,
  isEvictable,
  type PodUsage,
  type ScarceResource,
} from './eviction.ts';
import type { PulledImages } from './pulled-images.ts';

/** Even under pressure, an image that was just pulled is about to be used. */
const MIN_IMAGE_AGE_MS = 120_000;
const EVICTION_GRACE_SECONDS = 1;

export interface HousekeepingSettings {
  readonly periodMs: number;
  readonly logLimits: LogLimits;
  /** The node is short of a resource when it has less than this many bytes of it left. */
  readonly minAvailableBytes: Readonly<Record<ScarceResource, number>>;
  /** How long a pressure condition outlasts the shortage, so that the scheduler does not refill the node at once. */
  readonly pressureHoldMs: number;
  readonly maxUnusedImageAgeMs: number;
}

export interface HousekeeperOptions {
  readonly context: NodeContext;
  readonly settings: HousekeepingSettings;
  readonly pods: PodManager;
  readonly pulledImages: PulledImages;
  readonly onPressureChanged: () => void;
}

/** The chores for which there is no event: evicting when the node runs short, rotating logs, removing old images. */
export class Housekeeper {
  readonly #options: HousekeeperOptions;
  readonly #shortAtMs = { memory: -Infinity, 'ephemeral-storage': -Infinity };
  #pressure: Pressure = { memory: false, disk: false };

  constructor(options: HousekeeperOptions) {
    this.#options = options;
  }

  get pressure(): Pressure {
    return this.#pressure;
  }

  async run(): Promise<void> {
    const { context, settings } = this.#options;
    const { clock, log, signal } = context;
    const warn = (error: unknown): void => log.warn(`housekeeping failed: ${messageOf(error)}`);
    while (!signal.aborted) {
      await sleepUntilTick(clock, settings.periodMs, signal);
      await this.#relieveShortage().catch(warn);
      await this.#enforceStorageLimits().catch(warn);
      await this.#rotateLogs().catch(warn);
      await this.#collectImages().catch(warn);
    }
  }

  async #relieveShortage(): Promise<void> {
    const { context, settings, pods, onPressureChanged } = this.#options;
    const { machine, node, clock } = context;
    // One at a time: what the last victim frees may be enough. Asked first, so that the usage is from after its end.
    const isEvicting = pods.workers.some(({ verdict, observed }) => verdict && observed.runs.some(isAlive));
    const { workingSetBytes, diskAvailableBytes } = await machine.usage();
    const available = {
      memory: toUnits(node.budget.memory) - workingSetBytes,
      'ephemeral-storage': diskAvailableBytes,
    };
    const short = (['memory', 'ephemeral-storage'] as const).filter(
      (name) => available[name] < settings.minAvailableBytes[name],
    );
    const nowMs = clock.monotonicMs();
    for (const name of short) this.#shortAtMs[name] = nowMs;
    const holds = (name: ScarceResource): boolean => nowMs - this.#shortAtMs[name] <= settings.pressureHoldMs;
    const before = this.#pressure;
    this.#pressure = { memory: holds('memory'), disk: holds('ephemeral-storage') };
    if (before.memory !== this.#pressure.memory || before.disk !== this.#pressure.disk) onPressureChanged();
    const [resource] = short;
    if (resource === undefined || isEvicting) return;
    const victim = chooseVictim(await this.#measure(pods.workers), resource);
    const figures = `Threshold quantity: ${settings.minAvailableBytes[resource]}, available: ${available[resource]}.`;
    if (victim) this.#evict(pods.find(victim.metadata), `The node was low on resource: ${resource}. ${figures}`);
  }

  async #enforceStorageLimits(): Promise<void> {
    const { pods } = this.#options;
    for (const usage of await this.#measure(
      pods.workers.filter(({ pod }) => hasStorageLimit(pod) && isEvictable(pod)),
    )) {
      const message = exceededStorageLimit(usage);
      if (message) this.#evict(pods.find(usage.pod.metadata), message);
    }
  }

  #evict(worker: PodWorker | undefined, message: string): void {
    worker?.fail({ reason: 'Evicted', message, graceSeconds: EVICTION_GRACE_SECONDS });
  }

  async #measure(workers: PodWorker[]): Promise<PodUsage[]> {
    const { runtime, disk } = this.#options.context.machine;
    const living = workers.filter(({ isEnding }) => !isEnding);
    const runs = living.length > 0 ? await runtime.usage() : [];
    return Promise.all(
      living.map(async ({ pod }) => ({
        pod,
        runs: runs.filter(({ podUid }) => podUid === pod.metadata.uid),
        ...(await disk.usage(pod.metadata.uid)),
      })),
    );
  }

  async #rotateLogs(): Promise<void> {
    const { context, settings, pods } = this.#options;
    const { runtime, disk } = context.machine;
    for (const { pod, observed } of pods.workers) {
      for (const run of observed.runs.filter(isAlive)) {
        const path = join(disk.logDirectory(pod.metadata.uid), logFileOf(run));
        await rotateLog(path, settings.logLimits, () => runtime.reopenLog(run.id));
      }
    }
  }

  async #collectImages(): Promise<void> {
    const { context, settings, pods, pulledImages } = this.#options;
    // Until then the images of pods that have not been heard of would seem unused.
    if (!pods.knowsEveryPod) return;
    const used = new Set(pods.workers.flatMap(({ observed }) => observed.runs.map(({ imageId }) => imageId)));
    const ageMs = Math.min(settings.maxUnusedImageAgeMs, this.#pressure.disk ? MIN_IMAGE_AGE_MS : Infinity);
    await pulledImages.collect(context.machine.runtime, used, context.clock.nowMs(), ageMs);
  }
}
