import { setImmediate as nextTurn } from 'node:timers/promises';
import type { PriorityLevelConfigurationSpec, QueuingConfiguration } from '#api/types';
import type { Clock } from '#process/clock';
import { deferred } from '#process/deferred';
import type { ApiRequest, MaybePromise } from '../request.ts';
import { type Leave, Seats } from './seats.ts';
import { BULK_COST } from './work.ts';

/** One bulk request uses the CPU while the other waits for its client. More would only lengthen the loop's turn. */
const BULK_SEATS = 2;
/** A request that takes longer is waiting for a slow client or a webhook, and goes on without its seat. */
const MAX_BULK_TURN_MS = 1000;
export const DEFAULT_QUEUING = { queues: 64, handSize: 8, queueLengthLimit: 50 };
const EXEMPT_BULK_QUEUING = { ...DEFAULT_QUEUING, queueLengthLimit: 1000 };

const queuingOf = ({ limited }: PriorityLevelConfigurationSpec): Required<QueuingConfiguration> | undefined =>
  limited?.limitResponse?.type === 'Queue' ? { ...DEFAULT_QUEUING, ...limited.limitResponse.queuing } : undefined;

/**
 * A level has two kinds of seats. Ordinary requests mostly wait for etcd, so many run at once. Bulk requests keep the CPU
 * busy, so they take turns, and no ordinary request ever queues behind one.
 */
export class PriorityLevel {
  readonly ordinary: Seats;
  readonly bulk: Seats;
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.ordinary = new Seats(clock);
    this.bulk = new Seats(clock);
  }

  configure(spec: PriorityLevelConfigurationSpec, seats: number): void {
    const queuing = queuingOf(spec);
    this.ordinary.configure(spec.limited ? seats : Infinity, queuing);
    // Not even an exempt caller may stall the loop, on which the nodes' heartbeats depend.
    if (!spec.limited) this.bulk.configure(BULK_SEATS, EXEMPT_BULK_QUEUING);
    else this.bulk.configure(queuing ? Math.min(seats, BULK_SEATS) : seats, queuing);
  }

  take(request: ApiRequest, flow: string, cost: number): MaybePromise<Leave> {
    return cost < BULK_COST ? this.ordinary.take(flow, cost) : this.#takeBulk(request, flow, cost);
  }

  /** Most of a long list's cost is in sending it, so the seat is kept until then. */
  async #takeBulk(request: ApiRequest, flow: string, cost: number): Promise<Leave> {
    const delivered = request.delivered?.();
    const leave = await this.bulk.take(flow, cost);
    // Otherwise one bulk request would follow another without the loop reading its sockets in between.
    await nextTurn();
    const done = deferred();
    const stopTimer = this.#clock.after(MAX_BULK_TURN_MS, done.resolve);
    void done.promise.then(stopTimer).then(leave);
    return () => void Promise.resolve(delivered).then(done.resolve);
  }
}
