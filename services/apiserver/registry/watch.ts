import { type ApiError, expired, unavailable } from '#api/errors';
import { fieldError } from '#api/field-error';
import type { Cancel } from '#process/clock';
import { TokenBucket } from '#process/token-bucket';
import type { ApiRequest } from '../request.ts';
import type { Entry } from '../storage/entry.ts';
import type { Change } from '../storage/history.ts';
import { catchUpTo, requestedVersion } from './freshness.ts';
import { booleanOption, integerOption, invalidOption } from './options.ts';
import type { Resource } from './resource.ts';
import type { Filter } from './selectors.ts';

export type EventType = 'ADDED' | 'MODIFIED' | 'DELETED';

export type WatchBatch =
  /** `version` is where to resume after it: 0 among the initial objects, which are not in the order of versions. */
  | { readonly events: { type: EventType; json: Buffer }[]; readonly version: number }
  /** Nothing is left to send up to `version`. */
  | { readonly bookmark: 'initial-events-end' | 'progress'; readonly version: number };

/** A watcher that is further behind than either is disconnected. It is never skipped ahead. */
const MAX_QUEUED_EVENTS = 100_000;
const MAX_QUEUED_BYTES = 256 * 2 ** 20;
const BATCH_BYTES = 256 * 1024;
/** A batch costs both ends far more than an event does. Past this rate, events gather for up to 10 ms and share one. */
const BATCHES_PER_SECOND = 100;
const BATCHES_AT_ONCE = 20;
const BOOKMARK_EVERY_MS = 60_000;
/** A watch ends after one to two of these, so that its caller is authorized again. */
const DEFAULT_TIMEOUT_MS = 30 * 60_000;

interface Queued {
  readonly type: EventType;
  readonly entry: Entry;
  /** What a MODIFIED entry replaced, while `matchesServed` has yet to see it. */
  readonly before?: Entry;
}

/** How a change looks through a filter. An object that enters or leaves the selection is added or deleted. */
export function eventFor(
  filter: Pick<Filter, 'matches'>,
  { now, before, version }: Omit<Change, 'key'>,
): Queued | undefined {
  const matched = before !== undefined && filter.matches(before);
  if (now && filter.matches(now)) return { type: matched ? 'MODIFIED' : 'ADDED', entry: now };
  return matched ? { type: 'DELETED', entry: before.at(version) } : undefined;
}

export async function openWatch(resource: Resource, request: ApiRequest): Promise<Watch> {
  const { options } = request;
  const filter = resource.selectors.filterFor(request);
  const requested = requestedVersion(options);
  const sendInitial = booleanOption(options, 'sendInitialEvents');
  if ((sendInitial !== undefined) !== (options.get('resourceVersionMatch') === 'NotOlderThan')) {
    const why = 'a watch takes sendInitialEvents and resourceVersionMatch=NotOlderThan together or not at all';
    throw invalidOption(request, fieldError.forbidden('resourceVersionMatch', why));
  }
  const timeoutMs = (integerOption(options, 'timeoutSeconds') ?? 0) * 1000 || DEFAULT_TIMEOUT_MS * (1 + Math.random());
  await catchUpTo(resource.api.storage, requested);
  const start = (sendInitial ?? !requested) ? 'everything' : requested || resource.api.storage.replica.version;
  return new Watch(resource, filter, start, timeoutMs);
}

/** One watcher's queue. The door pulls batches as fast as its peer reads, and closes the watch when that peer has gone. */
export class Watch {
  readonly #resource: Resource;
  readonly #filter: Filter;
  readonly #stops: Cancel[] = [];
  readonly #initial: { events: Queued[]; version: number } | undefined;
  #queue: Queued[] = [];
  #queuedBytes = 0;
  #bookmarkDue = false;
  #cancelBookmark: Cancel | undefined;
  #end: { failure?: ApiError } | undefined;
  #wake: (() => void) | undefined;

  constructor(resource: Resource, filter: Filter, start: 'everything' | number, timeoutMs: number) {
    const { api, collection, retirement } = resource;
    this.#resource = resource;
    this.#filter = filter;
    const onChange = (change: Change): void => {
      const event = eventFor(filter, change);
      this.#enqueue(filter.matchesServed && event?.type === 'MODIFIED' ? { ...event, before: change.before } : event);
    };

    if (start === 'everything') {
      const events: Queued[] = [];
      collection.scan(filter, (entry) => !filter.matches(entry) || events.push({ type: 'ADDED', entry }) > 0);
      this.#initial = { events, version: api.storage.replica.version };
    } else if (start < collection.history.completeAfter) {
      this.close(expired(`too old resource version: ${start} (${collection.history.completeAfter})`));
      return;
    } else {
      collection.history.after(start).forEach(onChange);
    }

    const close = (): void => this.close();
    retirement.signal.addEventListener('abort', close);
    this.#stops.push(
      collection.subscribe({
        pin: filter.pin,
        onChange,
        onReset: () => this.close(expired('the apiserver missed changes')),
      }),
      api.clock.after(timeoutMs, close),
      () => retirement.signal.removeEventListener('abort', close),
    );
    this.#scheduleBookmark();
  }

  close(failure?: ApiError): void {
    this.#end ??= { failure };
    for (const stop of this.#stops.splice(0)) stop();
    this.#cancelBookmark?.();
    if (failure) this.#queue = [];
    this.#wake?.();
  }

  /** Throws an ApiError if the watch ends other than by its time running out or by `close`. */
  async *batches(): AsyncGenerator<WatchBatch> {
    if (this.#initial) {
      yield* this.#inBatches(this.#initial.events.splice(0), false);
      yield { bookmark: 'initial-events-end', version: this.#initial.version };
    }
    const { clock } = this.#resource.api;
    const pace = new TokenBucket(clock, BATCHES_PER_SECOND, BATCHES_AT_ONCE);
    for (;;) {
      if (this.#queue.length > 0) {
        const waitMs = pace.reserve();
        if (waitMs > 0) await new Promise<void>((resolve) => clock.after(waitMs, resolve));
        this.#queuedBytes = 0;
        yield* this.#inBatches(this.#queue.splice(0), true);
      } else if (this.#end) {
        if (this.#end.failure) throw this.#end.failure;
        return;
      } else if (this.#bookmarkDue) {
        this.#scheduleBookmark();
        yield { bookmark: 'progress', version: this.#resource.api.storage.replica.version };
      } else {
        await new Promise<void>((resolve) => (this.#wake = resolve));
      }
    }
  }

  async *#inBatches(queued: Queued[], resumable: boolean): AsyncGenerator<WatchBatch> {
    let [from, bytes] = [0, 0];
    for (const [index, { entry }] of queued.entries()) {
      bytes += entry.json.length;
      if (bytes < BATCH_BYTES && index < queued.length - 1) continue;
      const { matchesServed } = this.#filter;
      let batch = queued.slice(from, index + 1);
      [from, bytes] = [index + 1, 0];
      if (matchesServed) batch = await this.#narrow(batch, matchesServed);
      if (batch.length === 0) continue;
      const served = await this.#resource.present(batch.map((event) => event.entry));
      const events = batch.map((event, at) => ({ type: event.type, json: served[at] ?? event.entry.json }));
      yield { events, version: resumable ? entry.version : 0 };
    }
  }

  async #narrow(events: Queued[], matchesServed: (entry: Entry) => boolean): Promise<Queued[]> {
    const entries = events.flatMap(({ entry, before }) => (before ? [entry, before] : [entry]));
    const selected = new Set(await this.#resource.selectServed(entries, matchesServed));
    const matches = (entry: Entry): boolean => selected.has(entry);
    return events.flatMap((event) => {
      const { entry, before } = event;
      if (before) return eventFor({ matches }, { now: entry, before, version: entry.version }) ?? [];
      return matches(entry) ? event : [];
    });
  }

  #enqueue(event: Queued | undefined): void {
    if (!event || this.#end) return;
    this.#queue.push(event);
    this.#queuedBytes += event.entry.json.length;
    if (this.#queue.length > MAX_QUEUED_EVENTS || this.#queuedBytes > MAX_QUEUED_BYTES) {
      this.close(unavailable('this watcher reads too slowly'));
    }
    this.#wake?.();
  }

  #scheduleBookmark(): void {
    this.#bookmarkDue = false;
    this.#cancelBookmark = this.#resource.api.clock.after(BOOKMARK_EVERY_MS, () => {
      this.#bookmarkDue = true;
      this.#wake?.();
    });
  }
}
