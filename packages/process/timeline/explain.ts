// Picks from the timeline the chain of records that led to an object's state. The records are in order of time.
import type { TimelineRecord } from './record.ts';

type Records = readonly TimelineRecord[];

/** A record has the time at which its write was answered, so an effect can be stamped a little before its cause. */
const SLACK_MS = 250;
/** An eviction longer ago than this is not taken for the reason that a pod was made. */
const REPLACEMENT_WINDOW_MS = 10 * 60_000;
const BREAKING_ACTIONS = ['kill', 'pause', 'partition', 'loss'];

const lastBefore = (records: Records, atMs: number, test: (record: TimelineRecord) => boolean): Records => {
  const found = records.findLast((record) => record.atMs <= atMs + SLACK_MS && test(record));
  return found ? [found] : [];
};

/** An owner replaces its evicted pods in turn, so its n-th creation after evictions answers the n-th of them. */
function evictionBehind(records: Records, creation: TimelineRecord): TimelineRecord | undefined {
  const isCreation = (record: TimelineRecord): boolean =>
    record.what === 'pod-created' && record.cause === creation.cause;
  const unanswered = records.filter(
    ({ what, details }) => what === 'pod-evicted' && details?.['owner'] === creation.cause,
  );
  for (const created of records.filter(isCreation)) {
    const index = unanswered.findIndex(
      ({ atMs }) => atMs <= created.atMs + SLACK_MS && atMs >= created.atMs - REPLACEMENT_WINDOW_MS,
    );
    const [eviction] = index < 0 ? [] : unanswered.splice(index, 1);
    if (created === creation) return eviction;
  }
  return undefined;
}

/** The lease that ran out before an eviction, and the fault before that. */
function causesOfEviction(records: Records, { cause: node, atMs }: TimelineRecord): Records {
  const [lastNews] = lastBefore(records, atMs, ({ object, what }) => object === node && what.startsWith('node-'));
  if (lastNews?.what !== 'node-lease-expired') return [];
  const [fault] = lastBefore(records, lastNews.atMs, ({ object, what }) => object === node && what === 'fault');
  return fault && BREAKING_ACTIONS.includes(String(fault.details?.['action'])) ? [fault, lastNews] : [lastNews];
}

/** The Services that took the pod in, and each proxy's next update of them. */
function effectsOnServices(records: Records, pod: string, sinceMs: number): Records {
  const [, namespace, name = ''] = pod.split('/');
  const additions = records.filter(
    ({ what, object, details, atMs }) =>
      what === 'endpoints-changed' &&
      atMs >= sinceMs &&
      object?.split('/')[1] === namespace &&
      String(details?.['added']).split(',').includes(name),
  );
  return additions.flatMap((addition) => {
    const updates = records.filter(({ what, object }) => what === 'proxy-updated' && object === addition.object);
    const nearest = [...new Set(updates.map(({ host }) => host))].flatMap((host) => {
      const distanceMs = ({ atMs }: TimelineRecord): number => Math.abs(atMs - addition.atMs);
      const [closest] = updates.filter((update) => update.host === host).sort((a, b) => distanceMs(a) - distanceMs(b));
      return closest && distanceMs(closest) < 4 * SLACK_MS ? [closest] : [];
    });
    return [addition, ...nearest];
  });
}

/** `object` is in the timeline's own form, such as `Pod/default/web`. */
export function explain(records: Records, object: string): TimelineRecord[] {
  const related = records.filter((record) => record.object === object || record.cause === object);
  // A StatefulSet's pod has had the name before. The story is that of the last to bear it.
  const creation = related.findLast((record) => record.what === 'pod-created' && record.object === object);
  const sinceMs = (creation?.atMs ?? 0) - SLACK_MS;
  const own = related.filter(({ atMs }) => atMs >= sinceMs);
  const replaced = creation && evictionBehind(records, creation);
  const evictions = [...(replaced ? [replaced] : []), ...own.filter(({ what }) => what === 'pod-evicted')];
  const chain = new Set([
    ...evictions.flatMap((eviction) => [...causesOfEviction(records, eviction), eviction]),
    ...own,
    ...(object.startsWith('Pod/') ? effectsOnServices(records, object, sinceMs) : []),
  ]);
  return records.filter((record) => chain.has(record));
}
