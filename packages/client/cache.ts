import type { KubeObject } from '#api/kind';
import { keyOf, type ObjectRef } from '#api/meta';
import { deferred } from '#process/deferred';
import type { WatchSink } from './watcher.ts';

/** One of the two is always there. They have the same uid: a replaced object is a deletion and then an addition. */
export type ChangeListener<T> = (now: T | undefined, before: T | undefined) => void;

/** Finds the objects that an index function filed under a term. */
export type Index<T> = (term: string) => T[];

/** A local copy of a collection, kept by a watcher. Its objects are shared, so nobody may change them. */
export class Cache<T extends KubeObject> implements WatchSink<T> {
  #objects = new Map<string, T>();
  readonly #indexes = new Map<unknown, Index<T>>();
  readonly #indexUpdaters: ChangeListener<T>[] = [];
  readonly #listeners = new Set<ChangeListener<T>>();
  readonly #firstList = deferred();
  #waiters: { version: number; resolve: () => void }[] = [];
  #version = 0;

  /** Resolves once the cache has held the whole collection. */
  get synced(): Promise<void> {
    return this.#firstList.promise;
  }

  get size(): number {
    return this.#objects.size;
  }

  get(ref: ObjectRef | string): T | undefined {
    return this.#objects.get(typeof ref === 'string' ? ref : keyOf(ref));
  }

  list(): T[] {
    return [...this.#objects.values()];
  }

  inNamespace(namespace: string = ''): T[] {
    return this.index(byNamespace)(namespace);
  }

  /** Callers that pass the same function share one index. */
  index(termsOf: (object: T) => readonly string[]): Index<T> {
    const existing = this.#indexes.get(termsOf);
    if (existing) return existing;
    const filed = new Map<string, Set<T>>();
    const update: ChangeListener<T> = (now, before) => {
      if (before) {
        for (const term of termsOf(before)) {
          filed.get(term)?.delete(before);
          if (filed.get(term)?.size === 0) filed.delete(term);
        }
      }
      if (now) for (const term of termsOf(now)) filed.set(term, (filed.get(term) ?? new Set<T>()).add(now));
    };
    for (const object of this.#objects.values()) update(object, undefined);
    this.#indexUpdaters.push(update);
    const index: Index<T> = (term) => [...(filed.get(term) ?? [])];
    this.#indexes.set(termsOf, index);
    return index;
  }

  /** The listener first hears of every object that is already here. Returns a way to stop it. */
  onChange(listener: ChangeListener<T>): () => void {
    for (const object of this.#objects.values()) listener(object, undefined);
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Resolves once the cache shows the change with this resourceVersion, which must be one that it will be sent. */
  reached(version: number): Promise<void> {
    if (version <= this.#version) return Promise.resolve();
    return new Promise((resolve) => this.#waiters.push({ version, resolve }));
  }

  /** The new state is swapped in whole before any listener runs, so none sees half of a relist. */
  replace(objects: T[]): void {
    const previous = this.#objects;
    this.#objects = new Map();
    const changes: [T | undefined, T | undefined][] = [];
    for (const object of objects) {
      const key = keyOf(object.metadata);
      const before = previous.get(key);
      previous.delete(key);
      const unchanged = before?.metadata.resourceVersion === object.metadata.resourceVersion;
      this.#objects.set(key, before && unchanged ? before : object);
      if (unchanged) continue;
      if (before && before.metadata.uid !== object.metadata.uid) changes.push([undefined, before], [object, undefined]);
      else changes.push([object, before]);
    }
    for (const gone of previous.values()) changes.push([undefined, gone]);
    for (const [now, before] of changes) for (const update of this.#indexUpdaters) update(now, before);
    for (const [now, before] of changes) for (const listener of this.#listeners) listener(now, before);
    this.#firstList.resolve();
  }

  put(object: T): void {
    const key = keyOf(object.metadata);
    const before = this.#objects.get(key);
    this.#objects.set(key, object);
    this.#announce(object, before);
  }

  remove({ metadata }: T): void {
    const before = this.get(metadata);
    if (this.#objects.delete(keyOf(metadata))) this.#announce(undefined, before);
  }

  reach(version: number): void {
    this.#version = version;
    for (const waiter of this.#waiters) if (waiter.version <= version) waiter.resolve();
    this.#waiters = this.#waiters.filter((waiter) => waiter.version > version);
  }

  #announce(now: T | undefined, before: T | undefined): void {
    for (const update of this.#indexUpdaters) update(now, before);
    for (const listener of this.#listeners) listener(now, before);
  }
}

const byNamespace = ({ metadata }: KubeObject): string[] => [metadata.namespace ?? ''];
