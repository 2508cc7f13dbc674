import { Counter, Histogram } from 'prom-client';
import { hasReason } from '#api/errors';
import type { Kind, KubeObject } from '#api/kind';
import { keyOf } from '#api/meta';
import { type Backoff, backoffMs } from '#process/backoff';
import { sleep } from '#process/clock';
import { messageOf } from '#process/errors';
import type { Cache } from './cache.ts';
import type { Client } from './client.ts';
import type { Informers } from './informers.ts';
import type { WatchContext } from './watcher.ts';
import { WorkQueue } from './work-queue.ts';

export interface RunnerContext extends WatchContext {
  readonly informers: Informers;
}

/** One look at one key. */
export interface Attempt {
  /** Write through this, so that the runner can hold the key until the caches show those writes. */
  readonly client: Client;
  readonly nowMs: number;
  /** Looks at the key again at this time on the wall clock, if no event comes sooner. The earliest call wins. */
  readonly wakeAt: (atMs: number) => void;
}

export interface RunnerOptions {
  readonly name: string;
  readonly concurrency?: number;
  /** Brings the world in line with what the caches say about a key. Throwing means "try again after a back-off". */
  readonly reconcile: (key: string, attempt: Attempt) => Promise<void>;
}

const DEFAULT_CONCURRENCY = 32;
const RETRY: Backoff = { firstMs: 10, maxMs: 30_000 };

const reconcileSeconds = new Histogram({
  name: 'controller_reconcile_seconds',
  help: 'The time from taking a key until the caches show its writes',
  labelNames: ['controller'],
  buckets: [0.001, 0.01, 0.1, 1, 10],
});
const reconcileErrors = new Counter({
  name: 'controller_reconcile_errors_total',
  help: 'Attempts that failed and will be repeated',
  labelNames: ['controller'],
});

/** What all controllers share: events mark keys, and this owns the order, the retries, the timers and the metrics. */
export class Runner {
  readonly #context: RunnerContext;
  readonly #options: RunnerOptions;
  readonly #queue: WorkQueue;

  constructor(context: RunnerContext, options: RunnerOptions) {
    this.#context = context;
    this.#options = options;
    const { clock, signal } = context;
    const concurrency = options.concurrency ?? DEFAULT_CONCURRENCY;
    this.#queue = new WorkQueue({ clock, signal, concurrency, backoff: RETRY, work: (key) => this.#attempt(key) });
  }

  mark(key: string): void {
    this.#queue.mark(key);
  }

  /**
   * Marks the keys that an object concerns, as it is and as it was. By default that is its own key.
   * `matters` can let an update pass unmarked, but not an addition or a deletion.
   */
  watch<T extends KubeObject>(
    cache: Cache<T>,
    keysOf: (object: T) => Iterable<string> = ({ metadata }) => [keyOf(metadata)],
    matters?: (now: T, before: T) => boolean,
  ): this {
    cache.onChange((now, before) => {
      if (now && before && matters && !matters(now, before)) return;
      for (const object of [now, before]) if (object) for (const key of keysOf(object)) this.mark(key);
    });
    return this;
  }

  /** Work begins once the shared caches are filled. Deciding on half of a list would, say, create pods that exist. */
  async start(): Promise<void> {
    await this.#context.informers.synced();
    this.#queue.start();
  }

  async #attempt(key: string): Promise<void> {
    const { clock, log } = this.#context;
    const { name: controller, reconcile } = this.#options;
    const writes = new Map<Kind, number>();
    const client = this.#context.client.scoped({
      onWrite: (kind, changedAt = Infinity) => writes.set(kind, Math.max(changedAt, writes.get(kind) ?? 0)),
    });
    let wakeAtMs = Infinity;
    const wakeAt = (atMs: number): void => void (wakeAtMs = Math.min(wakeAtMs, atMs));
    const stopTimer = reconcileSeconds.startTimer({ controller });
    try {
      await reconcile(key, { client, nowMs: clock.nowMs(), wakeAt });
      if (wakeAtMs < Infinity) this.#queue.markAfter(key, wakeAtMs - clock.nowMs());
    } catch (error) {
      reconcileErrors.inc({ controller });
      const lostARace = hasReason(error, 'Conflict', 'AlreadyExists', 'NotFound');
      log[lostARace ? 'debug' : 'warn']({ controller, key }, messageOf(error));
      throw error;
    } finally {
      for (const [kind, changedAt] of writes)
        await this.#untilShown(kind, changedAt === Infinity ? undefined : changedAt);
      stopTimer();
    }
  }

  /** The next look must see this one's writes, or it would make them again. */
  async #untilShown(kind: Kind, changedAt: number | undefined): Promise<void> {
    const { informers, clock, signal } = this.#context;
    for (let failures = 1; !signal.aborted; failures++) {
      try {
        return await informers.showWrite(kind, changedAt);
      } catch {
        await sleep(clock, backoffMs({ ...RETRY, maxMs: 1000 }, failures), signal);
      }
    }
  }
}
