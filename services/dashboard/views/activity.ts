import type { TimelineRecord } from '#process/timeline/record';
import type { History } from '../history.ts';
import type { View } from '../view.ts';
import type { Search } from './search.ts';

const MAX_RECORDS = 100;

/** The newest first. It stops at the limit, and so seldom reads the whole history. */
function newest(records: readonly TimelineRecord[], isWanted: (record: TimelineRecord) => boolean): TimelineRecord[] {
  const found: TimelineRecord[] = [];
  records.findLast((record) => isWanted(record) && found.push(record) >= MAX_RECORDS);
  return found;
}

export function activityView(history: History, search: Search, nowMs: number): Pick<View, 'plot' | 'timeline'> {
  const seconds = history.plot(nowMs, search);
  const startMs = seconds[0]?.atMs ?? nowMs;
  return {
    plot: { seconds, faults: newest(history.records, ({ what, atMs }) => what === 'fault' && atMs >= startMs) },
    timeline: newest(history.records, ({ object, cause, host, what, message }) =>
      search(object, cause, host, what, message),
    ),
  };
}
