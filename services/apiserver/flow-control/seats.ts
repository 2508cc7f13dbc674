import { ApiError } from '#api/errors';
import type { QueuingConfiguration } from '#api/types';
import type { Clock } from '#process/clock';
import type { MaybePromise } from '../request.ts';
import { FairQueues } from './fair-queues.ts';

const MAX_WAIT_MS = 15_000;

/** Gives a seat back. It is called exactly once. */
export type Leave = () => void;

export class NoRoom extends ApiError {
  readonly why: string;

  constructor(why: 'concurrency-limit' | 'queue-full' | 'time-out') {
    super(429, 'TooManyRequests', 'Too many requests, please try again later.', { retryAfterSeconds: 1 });
    this.why = why;
  }
}

/** Lets a number of requests run at once. The others wait in fair queues or, without those, are refused. */
export class Seats {
  readonly #clock: Clock;
  readonly #queues = new FairQueues<() => void>();
  #limit = Infinity;
  #queuing: Required<QueuingConfiguration> | undefined;
  #taken = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get limit(): number {
    return this.#limit;
  }

  get taken(): number {
    return this.#taken;
  }

  get waiting(): number {
    return this.#queues.size;
  }

  /** Requests that run or wait already go on doing so. */
  configure(limit: number, queuing?: Required<QueuingConfiguration>): this {
    this.#limit = limit;
    this.#queuing = queuing;
    this.#dispatch();
    return this;
  }

  take(flow: string, cost: number): MaybePromise<Leave> {
    if (this.#taken < this.#limit) return this.#seat();
    const queuing = this.#queuing;
    if (!queuing) throw new NoRoom('concurrency-limit');
    return new Promise((resolve, reject) => {
      const admit = (): void => {
        stopTimer();
        resolve(this.#seat());
      };
      const withdraw = this.#queues.add(queuing, flow, admit, cost);
      if (!withdraw) throw new NoRoom('queue-full');
      const stopTimer = this.#clock.after(MAX_WAIT_MS, () => {
        withdraw();
        reject(new NoRoom('time-out'));
      });
    });
  }

  #seat(): Leave {
    this.#taken++;
    return this.#leave;
  }

  readonly #leave = (): void => {
    this.#taken--;
    this.#dispatch();
  };

  #dispatch(): void {
    while (this.#taken < this.#limit && this.#queues.size > 0) this.#queues.take()?.();
  }
}
