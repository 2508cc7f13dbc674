import { unavailable } from '#api/errors';
import { type Clock, sleep } from '#process/clock';
import { messageOf } from '#process/errors';
import type { Etcd } from './etcd.ts';
import type { Replica } from './replica.ts';

/** A reader waits this long for etcd, which is time enough for an election. */
const PATIENCE_MS = 5000;
/** With other members to try, one gets this long. */
const MEMBER_TIMEOUT_MS = 1000;
const RETRY_PAUSE_MS = 50;

/** Makes a read from memory as current as a read from etcd, at the price of one small request for many readers. */
export class Barrier {
  readonly #etcd: Etcd;
  readonly #replica: Replica;
  readonly #clock: Clock;
  readonly #signal: AbortSignal;
  #inFlight: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | undefined;

  constructor(etcd: Etcd, replica: Replica, clock: Clock, signal: AbortSignal) {
    this.#etcd = etcd;
    this.#replica = replica;
    this.#clock = clock;
    this.#signal = signal;
  }

  /**
   * Resolves once the replica shows every write that was acknowledged, by any apiserver, before the call.
   * A request that is already on its way may have missed such a write, so callers share the next one.
   */
  pass(): Promise<void> {
    if (this.#next) return this.#next;
    const revision = this.#inFlight
      .then(() => new Promise((resolve) => setImmediate(resolve)))
      .then(() => {
        this.#next = undefined;
        return this.#currentRevision();
      });
    this.#inFlight = revision.catch(() => {});
    this.#next = revision.then((current) => this.#replica.reached(current));
    return this.#next;
  }

  async #currentRevision(): Promise<number> {
    const giveUpAtMs = this.#clock.monotonicMs() + PATIENCE_MS;
    const timeoutMs = this.#etcd.hasAlternatives ? MEMBER_TIMEOUT_MS : PATIENCE_MS;
    for (;;) {
      try {
        return Number((await this.#etcd.probe(timeoutMs)).revision);
      } catch (error) {
        if (this.#signal.aborted || this.#clock.monotonicMs() >= giveUpAtMs) {
          throw unavailable(`etcd does not answer: ${messageOf(error)}`);
        }
        await sleep(this.#clock, RETRY_PAUSE_MS, this.#signal);
      }
    }
  }
}
