import { type Backoff, backoffMs } from '#process/backoff';
import type { Cancel, Clock } from '#process/clock';

export interface WorkQueueOptions {
  readonly clock: Clock;
  readonly signal: AbortSignal;
  /** How many keys are worked on at once. One key never is twice. */
  readonly concurrency: number;
  readonly backoff: Backoff;
  /** A rejection has the key tried again after a back-off. */
  readonly work: (key: string) => Promise<void>;
}

/** Keys that need attention, oldest first. Each is held once however often it is marked, which bounds the queue. */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #waiting = new Set<string>();
  /** Whether each key was marked again while it was being worked on. */
  readonly #running = new Map<string, boolean>();
  readonly #failures = new Map<string, number>();
  readonly #timers = new Map<string, Cancel>();
  #started = false;
  #dispatchScheduled = false;

  constructor(options: WorkQueueOptions) {
    this.#options = options;
    options.signal.addEventListener('abort', () => this.#timers.forEach((cancel) => cancel()));
  }

  get depth(): number {
    return this.#waiting.size;
  }

  /** Until this, keys only gather. */
  start(): void {
    this.#started = true;
    this.#dispatch();
  }

  mark(key: string): void {
    if (this.#running.has(key)) this.#running.set(key, true);
    else this.#waiting.add(key);
    // Waiting out the turn lets a whole frame of events mark a key before it is looked at.
    if (this.#dispatchScheduled) return;
    this.#dispatchScheduled = true;
    setImmediate(() => {
      this.#dispatchScheduled = false;
      this.#dispatch();
    });
  }

  /** A key has one timer. A new one replaces it, and working on the key clears it. */
  markAfter(key: string, delayMs: number): void {
    this.#clearTimer(key);
    if (this.#options.signal.aborted) return;
    this.#timers.set(
      key,
      this.#options.clock.after(delayMs, () => this.mark(key)),
    );
  }

  #clearTimer(key: string): void {
    this.#timers.get(key)?.();
    this.#timers.delete(key);
  }

  #dispatch(): void {
    const { concurrency, signal } = this.#options;
    if (!this.#started || signal.aborted) return;
    for (const key of this.#waiting) {
      if (this.#running.size >= concurrency) return;
      this.#waiting.delete(key);
      void this.#run(key);
    }
  }

  async #run(key: string): Promise<void> {
    this.#running.set(key, false);
    this.#clearTimer(key);
    try {
      // Off the dispatcher's stack, so that work which fails at once cannot re-enter it.
      await Promise.resolve(key).then(this.#options.work);
      this.#failures.delete(key);
    } catch {
      const failures = (this.#failures.get(key) ?? 0) + 1;
      this.#failures.set(key, failures);
      this.markAfter(key, backoffMs(this.#options.backoff, failures));
    }
    const markedMeanwhile = this.#running.get(key);
    this.#running.delete(key);
    if (markedMeanwhile) this.mark(key);
    this.#dispatch();
  }
}
