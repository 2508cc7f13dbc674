import { Event } from '#api/kinds';
import { refOfKey } from '#api/meta';
import { unlessRefused } from '#client/client';
import type { Apiserver } from '../apiserver.ts';
import type { Entry } from '../storage/entry.ts';
import { repeat } from './repeat.ts';

const MAX_PAUSE_MS = 60_000;
const DELETES_AT_ONCE = 100;

/**
 * Deletes the Events that have not been written for --event-ttl. etcd's leases would do that, but an expiry can delete
 * more keys in one revision than resourceVersions can number. So each round notes how far the versions have come.
 */
export function expireEvents(api: Apiserver): void {
  const { clock, client, settings, storage } = api;
  const ttlMs = settings['event-ttl'];
  const marks = [{ atMs: clock.monotonicMs(), version: storage.replica.version }];

  void repeat(api, Math.min(MAX_PAUSE_MS, ttlMs), async function expireOldEvents() {
    const nowMs = clock.monotonicMs();
    marks.push({ atMs: nowMs, version: storage.replica.version });
    const due = marks.splice(0, marks.findLastIndex(({ atMs }) => nowMs - atMs >= ttlMs) + 1).at(-1);
    if (!due) return;
    const old: Entry[] = [];
    storage.replica.collection('events').scan({}, (entry) => entry.version > due.version || old.push(entry) > 0);
    while (old.length > 0) {
      const deletions = old
        .splice(0, DELETES_AT_ONCE)
        .map(({ key, version }) =>
          client.delete(Event, refOfKey(key), { preconditions: { resourceVersion: String(version) } }),
        );
      await Promise.all(deletions.map((deletion) => unlessRefused(deletion, 'NotFound', 'Conflict')));
    }
  });
}
