import { type Clock, sleep } from '../clock.ts';
import { messageOf } from '../errors.ts';
import type { Logger } from '../log.ts';
import type { NatsAccess, NatsLink } from './nats.ts';
import { type Happening, type Timeline, type TimelineRecord, timelineSubject } from './record.ts';

/** Past this, new records are dropped and counted, and a `gap` record says how many. */
const MAX_BUFFERED_RECORDS = 10_000;
/** Records wait this long for company, which keeps the timeline off the paths that users wait for. */
const BATCH_MS = 100;
const RECONNECT_MS = 1000;

export interface PublisherOptions {
  readonly access: NatsAccess;
  readonly host: string;
  readonly process: string;
  readonly clock: Clock;
  readonly log: Logger;
  readonly signal: AbortSignal;
}

export class TimelinePublisher implements Timeline {
  readonly #options: PublisherOptions;
  readonly #buffer: TimelineRecord[] = [];
  #dropped = 0;
  #link: NatsLink | undefined;
  #sending = false;

  constructor(options: PublisherOptions) {
    this.#options = options;
  }

  record(happening: Happening): void {
    const { clock, host, process } = this.#options;
    if (this.#buffer.length >= MAX_BUFFERED_RECORDS) this.#dropped++;
    else this.#buffer.push({ atMs: clock.nowMs(), host, process, ...happening });
    if (!this.#sending) void this.#sendUntilEmpty();
  }

  async #sendUntilEmpty(): Promise<void> {
    const { clock, log, signal } = this.#options;
    this.#sending = true;
    while (this.#buffer.length > 0 && !signal.aborted) {
      await sleep(clock, BATCH_MS, signal);
      try {
        await this.#sendBuffer();
      } catch (error) {
        log.debug(`the timeline is out of reach: ${messageOf(error)}`);
        void this.#link?.close();
        this.#link = undefined;
        await sleep(clock, RECONNECT_MS, signal);
      }
    }
    this.#sending = false;
  }

  async #sendBuffer(): Promise<void> {
    const { access, host, process } = this.#options;
    // Loaded on first use, so that it does not delay the process's start.
    this.#link ??= await (await import('./nats.ts')).connectToNats(access);
    const payloads = this.#buffer.map((record) => JSON.stringify(record));
    await this.#link.publish(timelineSubject(host, process), payloads);
    this.#buffer.splice(0, payloads.length);
    const dropped = this.#dropped;
    this.#dropped = 0;
    if (dropped > 0) this.record({ what: 'gap', message: `${dropped} records were lost`, details: { dropped } });
  }
}
