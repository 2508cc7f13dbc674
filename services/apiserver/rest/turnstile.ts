import { type Deferred, deferred } from '#process/deferred';

/** Enough to share the processor's caches, and few enough that etcd has one batch while the next is worked out. */
const REQUESTS_PER_BATCH = 16;

/**
 * Lets requests in a batch at a time, one batch to a turn of the event loop. A batch's requests take turns at every
 * `await`, so each stage runs for all of them while its code is hot. That saves about a quarter of a write's processor time.
 * gRPC needs none, as its calls arrive in frames.
 */
export class Turnstile {
  readonly #batches: { size: number; admitted: Deferred<void> }[] = [];

  pass(): Promise<void> {
    let batch = this.#batches.at(-1);
    if (!batch || batch.size === REQUESTS_PER_BATCH) {
      batch = { size: 0, admitted: deferred() };
      if (this.#batches.push(batch) === 1) setImmediate(() => this.#admit());
    }
    batch.size++;
    return batch.admitted.promise;
  }

  #admit(): void {
    this.#batches.shift()?.admitted.resolve();
    if (this.#batches.length > 0) setImmediate(() => this.#admit());
  }
}
