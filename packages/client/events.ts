import { hasReason } from '#api/errors';
import type { KubeObject } from '#api/kind';
import { Event } from '#api/kinds';
import { toTime } from '#api/time';
import type { EventSource, ObjectReference } from '#api/types';
import { sleep } from '#process/clock';
import { messageOf } from '#process/errors';
import type { WatchContext } from './watcher.ts';
import { WorkQueue } from './work-queue.ts';

/** Events are a courtesy. Past this many unsent ones, new ones are dropped. */
const MAX_UNSENT_EVENTS = 2000;
/** A repeat of one of the latest events raises its count instead of adding another. */
const MAX_REMEMBERED_EVENTS = 4096;
const MAX_MESSAGE_LENGTH = 1024;
/** Events wait for a lull, so that a burst of them does not slow the work that they describe. */
const LULL_MS = 50;
const MAX_HOLD_MS = 2000;
const CONCURRENT_WRITES = 8;

interface Series {
  readonly event: Pick<Event, 'involvedObject' | 'type' | 'reason' | 'message' | 'firstTimestamp'>;
  readonly ref: { namespace: string; name: string };
  count: number;
  lastMs: number;
  stored: boolean;
}

/** Writes the Events that `kubectl describe` shows. Recording never waits and never fails. */
export class EventRecorder {
  readonly #context: WatchContext;
  readonly #source: EventSource;
  readonly #series = new Map<string, Series>();
  readonly #queue: WorkQueue;
  readonly #held = new Set<string>();
  #lastRecordedMs = 0;
  #lastStamp = 0n;

  constructor(context: WatchContext, source: EventSource) {
    this.#context = context;
    this.#source = source;
    const backoff = { firstMs: 500, maxMs: 30_000 };
    this.#queue = new WorkQueue({
      ...context,
      concurrency: CONCURRENT_WRITES,
      backoff,
      work: (key) => this.#write(key),
    });
    this.#queue.start();
  }

  /** `fieldPath` names a part of the object, such as `spec.containers{web}`. */
  normal(about: KubeObject, reason: string, message: string, fieldPath?: string): void {
    this.#record('Normal', referenceTo(about, fieldPath), reason, message);
  }

  warning(about: KubeObject, reason: string, message: string, fieldPath?: string): void {
    this.#record('Warning', referenceTo(about, fieldPath), reason, message);
  }

  #record(type: string, involvedObject: ObjectReference, reason: string, fullMessage: string): void {
    if (this.#held.size + this.#queue.depth >= MAX_UNSENT_EVENTS) return;
    const nowMs = this.#context.clock.nowMs();
    const message = fullMessage.slice(0, MAX_MESSAGE_LENGTH);
    const key = `${involvedObject.uid}/${involvedObject.fieldPath}/${reason}/${message}`;
    const series = this.#series.get(key) ?? {
      event: { involvedObject, type, reason, message, firstTimestamp: toTime(nowMs) },
      ref: { namespace: involvedObject.namespace ?? 'default', name: this.#nameFor(involvedObject, nowMs) },
      count: 0,
      lastMs: nowMs,
      stored: false,
    };
    series.count++;
    series.lastMs = nowMs;
    this.#series.delete(key);
    this.#series.set(key, series);
    const [oldest = ''] = this.#series.keys();
    if (this.#series.size > MAX_REMEMBERED_EVENTS) this.#series.delete(oldest);
    this.#lastRecordedMs = this.#context.clock.monotonicMs();
    if (this.#held.size === 0) void this.#releaseAtLull();
    this.#held.add(key);
  }

  async #releaseAtLull(): Promise<void> {
    const { clock, signal } = this.#context;
    const latestMs = clock.monotonicMs() + MAX_HOLD_MS;
    const leftMs = (): number => Math.min(latestMs, this.#lastRecordedMs + LULL_MS) - clock.monotonicMs();
    do await sleep(clock, leftMs(), signal);
    while (leftMs() > 0 && !signal.aborted);
    for (const key of this.#held) this.#queue.mark(key);
    this.#held.clear();
  }

  /** Names sort in the order of recording, which is all that orders events within one second. */
  #nameFor({ name = '' }: ObjectReference, nowMs: number): string {
    const stamp = BigInt(Math.floor(nowMs)) * 1_000_000n + BigInt(Math.floor(Math.random() * 1_000_000));
    this.#lastStamp = stamp > this.#lastStamp ? stamp : this.#lastStamp + 1n;
    return `${name.slice(0, 230).replace(/[.-]+$/, '')}.${this.#lastStamp.toString(16)}`;
  }

  async #write(key: string): Promise<void> {
    const { client, log } = this.#context;
    const series = this.#series.get(key);
    if (!series) return;
    const tally = { count: series.count, lastTimestamp: toTime(series.lastMs) };
    const origin = {
      source: this.#source,
      reportingComponent: this.#source.component,
      reportingInstance: this.#source.host,
    };
    try {
      if (series.stored) await client.patch(Event, series.ref, tally, { nameOnly: true });
      else
        await client.create(Event, { metadata: series.ref, ...series.event, ...tally, ...origin }, { nameOnly: true });
      series.stored = true;
    } catch (error) {
      if (hasReason(error, 'Timeout', 'ServiceUnavailable', 'TooManyRequests')) throw error;
      // The Event has expired, or an earlier try that seemed lost did land.
      if (hasReason(error, series.stored ? 'NotFound' : 'AlreadyExists')) {
        series.stored = !series.stored;
        throw error;
      }
      log.debug(`an event was refused: ${messageOf(error)}`);
    }
  }
}

function referenceTo({ apiVersion, kind, metadata }: KubeObject, fieldPath: string | undefined): ObjectReference {
  const { namespace, name, uid, resourceVersion } = metadata;
  return { apiVersion, kind, namespace, name, uid, resourceVersion, fieldPath };
}
