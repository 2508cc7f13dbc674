import type { Clock } from '#process/clock';
import type { Timeline } from '#process/timeline/record';
import { countName, countsIn, type Outcome, totalOf } from '#process/timeline/traffic';

const SECOND_MS = 1000;

export type Count = (outcome: Outcome, address?: string) => void;

/** Makes one record for each second of the wall clock that had traffic, so that the records of all nodes add up. */
export function trafficCounter(service: string, clock: Clock, timeline: Timeline): Count {
  const counts = new Map<string, number>();

  function record(atMs: number): void {
    const details = Object.fromEntries(counts);
    counts.clear();
    const all = countsIn({ details });
    const message = `${totalOf(all, 'served')} connections were served and ${totalOf(all, 'failed')} failed`;
    timeline.record({ what: 'traffic', object: `Service/${service}`, message, details, atMs });
  }

  return (outcome, address) => {
    if (counts.size === 0) {
      const nowMs = clock.nowMs();
      const spentMs = nowMs % SECOND_MS;
      clock.after(SECOND_MS - spentMs, () => record(nowMs - spentMs));
    }
    const name = countName(outcome, address);
    counts.set(name, (counts.get(name) ?? 0) + 1);
  };
}
