import type { Clock } from '#process/clock';

/** Remembers answers for a while. When it is full, the oldest one goes. */
export class ExpiringCache<V> {
  readonly #entries = new Map<string, { value: V; untilMs: number }>();
  readonly #clock: Clock;
  readonly #maxEntries: number;

  constructor(clock: Clock, maxEntries: number) {
    this.#clock = clock;
    this.#maxEntries = maxEntries;
  }

  get(key: string): V | undefined {
    const entry = this.#entries.get(key);
    return entry && this.#clock.monotonicMs() < entry.untilMs ? entry.value : undefined;
  }

  set(key: string, value: V, lifeMs: number): V {
    this.#entries.delete(key);
    const [oldest] = this.#entries.keys();
    if (oldest !== undefined && this.#entries.size >= this.#maxEntries) this.#entries.delete(oldest);
    this.#entries.set(key, { value, untilMs: this.#clock.monotonicMs() + lifeMs });
    return value;
  }
}
