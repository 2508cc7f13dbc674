import { sleep } from '#process/clock';
import { messageOf } from '#process/errors';
import type { ProcessContext } from '#process/run';
import { type NatsAccess, readTimeline } from '#process/timeline/nats';
import { History, KEPT_RECORDS } from '../history.ts';

const RECONNECT_MS = 1000;

/** Follows the timeline. While NATS is away the history stands still, and afterwards it is read afresh. */
export class TimelineSource {
  history = new History();
  isLive = false;

  async follow(access: NatsAccess, { clock, log, signal }: ProcessContext): Promise<void> {
    while (!signal.aborted) {
      await this.#read(access).catch((error: unknown) => log.debug(`no timeline: ${messageOf(error)}`));
      this.isLive = false;
      await sleep(clock, RECONNECT_MS, signal);
    }
  }

  async #read(access: NatsAccess): Promise<void> {
    const history = new History();
    for await (const { record, isLatest } of readTimeline(access, true, KEPT_RECORDS)) {
      history.add(record);
      if (!isLatest) continue;
      this.history = history;
      this.isLive = true;
    }
  }
}
