import { parseJson } from '#api/codec/json';
import { parseWithoutManagedFields } from '#api/codec/parts';
import { ApiError, hasReason } from '#api/errors';
import type { Kind, KubeObject } from '#api/kind';
import type { Status } from '#api/types';
import { type Backoff, backoffMs } from '#process/backoff';
import { type Clock, sleep } from '#process/clock';
import { messageOf } from '#process/errors';
import type { Logger } from '#process/log';
import { pinnace } from '#rpc/generated/api';
import { type Client, type Selection, toWire } from './client.ts';

export interface WatchContext {
  readonly client: Client;
  readonly clock: Clock;
  readonly log: Logger;
  readonly signal: AbortSignal;
}

/** Where a watcher puts what it learns. */
export interface WatchSink<T> {
  /** Everything that exists: at the start, and again whenever the watch could not be resumed. */
  replace(objects: T[]): void;
  put(object: T): void;
  remove(object: T): void;
  /** Every change up to this resourceVersion has been delivered. */
  reach(version: number): void;
}

const REWATCH: Backoff = { firstMs: 20, maxMs: 2000 };

const parseObject = <T extends KubeObject>(bytes: Uint8Array | null | undefined): T =>
  parseWithoutManagedFields(bytes ?? new Uint8Array()) as T;

/** Follows a collection until the signal aborts, resuming after a lost stream and relisting when it cannot. */
export async function follow<T extends KubeObject>(
  { client, clock, log, signal }: WatchContext,
  kind: Kind<T>,
  selection: Selection,
  sink: WatchSink<T>,
): Promise<void> {
  let version = 0;
  let failures = 0;

  async function readOneStream(): Promise<void> {
    const options = version === 0 ? undefined : { resourceVersion: String(version) };
    const stream = (await client.connection.session()).watch(toWire({ verb: 'watch', kind, ...selection, options }));
    const cancel = (): void => stream.cancel();
    signal.addEventListener('abort', cancel);
    try {
      const initial: T[] = [];
      for await (const frame of stream as AsyncIterable<pinnace.WatchFrame>) {
        if (signal.aborted) return;
        if (frame.failure.length > 0) throw ApiError.fromStatus(parseJson(frame.failure) as Status);
        for (const { type, object } of frame.events) {
          if (version === 0) initial.push(parseObject(object));
          else if (type === pinnace.WatchEvent.Type.DELETED) sink.remove(parseObject(object));
          else sink.put(parseObject(object));
        }
        if (frame.resourceVersion === 0) continue;
        if (version === 0) sink.replace(initial.splice(0));
        version = frame.resourceVersion;
        failures = 0;
        sink.reach(version);
      }
    } finally {
      signal.removeEventListener('abort', cancel);
      cancel();
    }
  }

  while (!signal.aborted) {
    try {
      await readOneStream();
    } catch (error) {
      // A Timeout with causes says that the version is from the future: etcd has been replaced.
      if (hasReason(error, 'Expired') || (hasReason(error, 'Timeout') && error.details?.causes)) version = 0;
      if (failures > 0 && !signal.aborted) log.warn(`cannot watch ${kind.resource}: ${messageOf(error)}`);
    }
    await sleep(clock, backoffMs(REWATCH, ++failures), signal);
  }
}
