import type { ITxnRequest, ITxnResponse } from 'etcd3';
import { type Clock, sleep } from '#process/clock';
import { deferred } from '#process/deferred';
import type { Etcd } from './etcd.ts';

const COMMIT_TIMEOUT_MS = 10_000;
/** A transaction that is not answered in this time may never be. */
const STALLED_MS = 400;
const PROBE_TIMEOUT_MS = 1000;
/** A member that was merely busy gets this long to deliver its answer. */
const LAST_CHANCE_MS = 300;

/**
 * Sends transactions. One that went to a frozen member, or was on its way to a dying leader, is never answered, and
 * would hold up the writers of its keys until it timed out. So a stalled one is given up as soon as that is likely.
 */
export class Proposals {
  readonly #etcd: Etcd;
  readonly #clock: Clock;
  /** Raft's, as of the latest answer. */
  #term = Infinity;
  #stalled = 0;

  constructor(etcd: Etcd, clock: Clock) {
    this.#etcd = etcd;
    this.#clock = clock;
  }

  /** Whether a transaction that is sent now can be expected to get an answer. */
  get areAnswered(): boolean {
    return this.#etcd.healthy && this.#stalled === 0;
  }

  async send(request: ITxnRequest): Promise<ITxnResponse> {
    const sent = this.#etcd.call(COMMIT_TIMEOUT_MS, ({ kv }, options) => kv.txn(request, options));
    if (!this.#etcd.hasAlternatives) return sent;
    const term = this.#term;
    const outcome = deferred<ITxnResponse>();
    sent.then(outcome.resolve, outcome.reject);
    const cancel = this.#clock.after(STALLED_MS, () => void this.#watch(sent, term).catch(outcome.reject));
    const reply = await outcome.promise.finally(cancel);
    this.#term = Number(reply.header.raft_term);
    return reply;
  }

  /** Rejects if the member stops answering, or has another leader. While it is only slow, this goes on. */
  async #watch(sent: Promise<unknown>, term: number): Promise<void> {
    const over = new AbortController();
    void sent.finally(() => over.abort()).catch(() => {});
    this.#stalled++;
    try {
      while (!over.signal.aborted) {
        const { raft_term } = await this.#etcd.probe(PROBE_TIMEOUT_MS);
        if (Number(raft_term) > term) throw new Error('its leader has changed');
        await sleep(this.#clock, STALLED_MS, over.signal);
      }
    } catch (error) {
      await sleep(this.#clock, LAST_CHANCE_MS, over.signal);
      throw error;
    } finally {
      this.#stalled--;
    }
  }
}
