import { isRoutine, type TimelineRecord } from '#process/timeline/record';
import { countsIn, totalOf, type TrafficCount } from '#process/timeline/traffic';
import type { Second } from './view.ts';

/** Past twice this, the oldest are forgotten. `pinnace why` still finds them. */
export const KEPT_RECORDS = 50_000;
export const PLOT_SECONDS = 60;
const RATE_SECONDS = 2;
/** A second is recorded when it ends, and the record takes a moment to arrive. */
const ARRIVAL_MS = 400;
const SECOND_MS = 1000;

/** The last whole seconds whose records have had time to arrive, oldest first. */
function lastSeconds(count: number, nowMs: number): number[] {
  const end = Math.floor((nowMs - ARRIVAL_MS) / SECOND_MS);
  return Array.from({ length: count }, (_, index) => end - count + index);
}

/** The recent part of the timeline, with its traffic filed by second and Service. */
export class History {
  #records: TimelineRecord[] = [];
  #isSorted = true;
  readonly #traffic = new Map<number, Map<string, TrafficCount[]>>();

  add(record: TimelineRecord): void {
    if (record.what === 'traffic') this.#addTraffic(record);
    if (isRoutine(record)) return;
    // Each process sends its records in batches of its own, so they arrive out of order.
    this.#isSorted &&= record.atMs >= (this.#records.at(-1)?.atMs ?? 0);
    if (this.#records.push(record) >= 2 * KEPT_RECORDS) this.#records = this.records.slice(-KEPT_RECORDS);
  }

  /** In order of time. */
  get records(): readonly TimelineRecord[] {
    if (!this.#isSorted) this.#records.sort((one, other) => one.atMs - other.atMs);
    this.#isSorted = true;
    return this.#records;
  }

  /** The traffic of the Services that `isShown` passes, each given as `Service/namespace/name`. */
  plot(nowMs: number, isShown: (object: string) => boolean): Second[] {
    return lastSeconds(PLOT_SECONDS, nowMs).map((second) => {
      const counts = [...(this.#traffic.get(second) ?? [])].flatMap(([object, own]) => (isShown(object) ? own : []));
      const [served, missed, failed] = [
        totalOf(counts, 'served'),
        totalOf(counts, 'missed'),
        totalOf(counts, 'failed'),
      ];
      return { atMs: second * SECOND_MS, served, missed, failed };
    });
  }

  /** Counts that add up to the Service's present rates, for one second. */
  rates(object: string, nowMs: number): TrafficCount[] {
    return lastSeconds(RATE_SECONDS, nowMs)
      .flatMap((second) => this.#traffic.get(second)?.get(object) ?? [])
      .map((each) => ({ ...each, count: each.count / RATE_SECONDS }));
  }

  #addTraffic(record: TimelineRecord): void {
    const { atMs, object = '' } = record;
    const second = Math.floor(atMs / SECOND_MS);
    const byService = this.#traffic.get(second) ?? new Map<string, TrafficCount[]>();
    this.#traffic.set(second, byService.set(object, [...(byService.get(object) ?? []), ...countsIn(record)]));
    for (const old of this.#traffic.keys()) if (old < second - 2 * PLOT_SECONDS) this.#traffic.delete(old);
  }
}
