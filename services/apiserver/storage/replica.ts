import type { IEvent, IKeyValue } from 'etcd3';
import { unavailable } from '#api/errors';
import type { Clock } from '#process/clock';
import { Collection } from './collection.ts';
import { Entry } from './entry.ts';
import { locationOf } from './keys.ts';
import type { Values } from './values.ts';
import { END_OF_REVISION, positionOfDelete, type Versions } from './versions.ts';

/** How long the watch may lag behind a revision that etcd is known to have. */
const CATCH_UP_TIMEOUT_MS = 10_000;

/** The apiserver's copy of etcd. It moves in whole revisions, so it always shows a state that etcd once had. */
export class Replica {
  readonly versions: Versions;
  readonly #values: Values;
  readonly #clock: Clock;
  readonly #collections = new Map<string, Collection>();
  readonly #waiters = new Set<{ revision: number; resolve: () => void }>();
  #revision = 0;
  #loadedVersion = 0;
  #receivedBytes = 0;

  constructor(versions: Versions, values: Values, clock: Clock) {
    this.versions = versions;
    this.#values = values;
    this.#clock = clock;
  }

  get revision(): number {
    return this.#revision;
  }

  /** The size of all keys and values that have come from etcd. */
  get receivedBytes(): number {
    return this.#receivedBytes;
  }

  /** The resourceVersion of a list made now. */
  get version(): number {
    return this.versions.at(this.#revision, END_OF_REVISION);
  }

  collection(name: string): Collection {
    let collection = this.#collections.get(name);
    if (!collection) this.#collections.set(name, (collection = new Collection(this.#loadedVersion)));
    return collection;
  }

  collections(): Iterable<[name: string, collection: Collection]> {
    return this.#collections;
  }

  /** Replaces everything with what etcd held at a revision. */
  load(records: IKeyValue[], revision: number): void {
    const loaded = new Map<Collection, Entry[]>();
    for (const record of records) {
      this.#receivedBytes += record.key.length + record.value.length;
      const location = locationOf(record.key.toString());
      if (!location) continue;
      const { position, json } = this.#values.decode(location, record.value);
      const collection = this.collection(location.collection);
      if (!loaded.has(collection)) loaded.set(collection, []);
      const version = this.versions.at(Number(record.mod_revision), position);
      loaded.get(collection)?.push(Entry.fromStored(location.key, version, json));
    }
    this.#advanceTo(revision);
    this.#loadedVersion = this.version;
    for (const collection of this.#collections.values()) collection.reset(loaded.get(collection) ?? [], this.version);
  }

  /** Takes the events of one or more whole revisions. Those that it already has are passed over. */
  apply(events: IEvent[]): void {
    let revision = this.#revision;
    let position: number | undefined;
    for (const { type, kv } of events) {
      if (Number(kv.mod_revision) <= this.#revision) continue;
      this.#receivedBytes += kv.key.length + kv.value.length;
      if (Number(kv.mod_revision) > revision) [revision, position] = [Number(kv.mod_revision), undefined];
      const location = locationOf(kv.key.toString());
      if (!location) continue;
      const put = type === 'Put' ? this.#values.decode(location, kv.value) : undefined;
      position = put?.position ?? positionOfDelete(position);
      const version = this.versions.at(revision, position);
      const entry = put && Entry.fromStored(location.key, version, put.json);
      this.collection(location.collection).apply(location.key, version, entry);
    }
    this.#advanceTo(revision);
  }

  reached(revision: number): Promise<void> {
    if (revision <= this.#revision) return Promise.resolve();
    return new Promise((resolve, reject) => {
      const cancel = this.#clock.after(CATCH_UP_TIMEOUT_MS, () => {
        this.#waiters.delete(waiter);
        reject(unavailable('this apiserver has fallen behind etcd'));
      });
      const waiter = { revision, resolve: () => resolve(cancel()) };
      this.#waiters.add(waiter);
    });
  }

  #advanceTo(revision: number): void {
    this.#revision = revision;
    for (const waiter of this.#waiters) {
      if (waiter.revision > revision) continue;
      this.#waiters.delete(waiter);
      waiter.resolve();
    }
  }
}
