import { type Backoff, backoffMs } from '#process/backoff';
import type { Clock } from '#process/clock';
import { messageOf } from '#process/errors';
import { StepError } from './setback.ts';
import type { Setback } from './view.ts';

const RETRY: Backoff = { firstMs: 100, maxMs: 10_000 };

/** One pod's actions that are under way, and how the last try of each ended. */
export class Tasks {
  readonly busy = new Set<string>();
  readonly setbacks = new Map<string, Setback & { readonly count: number }>();
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Resolves to the setback, if there was one. It never rejects. */
  async run(key: string, work: () => Promise<void>): Promise<Setback | undefined> {
    this.busy.add(key);
    try {
      await work();
      this.setbacks.delete(key);
    } catch (error) {
      const count = (this.setbacks.get(key)?.count ?? 0) + 1;
      const { reason = 'FailedSync', retryAtMs = this.#clock.nowMs() + backoffMs(RETRY, count) } =
        error instanceof StepError ? error : {};
      this.setbacks.set(key, { count, reason, message: messageOf(error), retryAtMs });
    }
    this.busy.delete(key);
    return this.setbacks.get(key);
  }

  /** Ends every back-off, because what the steps lacked may have come. Returns whether there was any. */
  hurry(): boolean {
    for (const [key, setback] of this.setbacks) this.setbacks.set(key, { ...setback, retryAtMs: 0 });
    return this.setbacks.size > 0;
  }
}
