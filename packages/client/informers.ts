import { qualifiedName } from '#api/errors';
import type { Kind, KubeObject } from '#api/kind';
import { Cache } from './cache.ts';
import type { Selection } from './client.ts';
import { follow, type WatchContext } from './watcher.ts';

/** A cache of its own, kept up to date until the context's signal aborts. */
export function inform<T extends KubeObject>(
  context: WatchContext,
  kind: Kind<T>,
  selection: Selection = {},
): Cache<T> {
  const cache = new Cache<T>();
  void follow(context, kind, selection, cache);
  return cache;
}

/** One cache for each kind, shared by everything in a process that reads the whole collection. */
export class Informers {
  readonly #context: WatchContext;
  readonly #caches = new Map<string, unknown>();
  readonly #firstLists: Promise<void>[] = [];

  constructor(context: WatchContext) {
    this.#context = context;
  }

  of<T extends KubeObject>(kind: Kind<T>): Cache<T> {
    const existing = this.existing(kind);
    if (existing) return existing;
    const cache = inform(this.#context, kind);
    this.#caches.set(qualifiedName(kind), cache);
    this.#firstLists.push(cache.synced);
    return cache;
  }

  /** A cache of a part of a collection. It is not shared, and `showWrite` does not wait for it. */
  narrowed<T extends KubeObject>(kind: Kind<T>, selection: Selection): Cache<T> {
    const cache = inform(this.#context, kind, selection);
    this.#firstLists.push(cache.synced);
    return cache;
  }

  /** Resolves once every cache that has been asked for so far is filled. */
  async synced(): Promise<void> {
    await Promise.all(this.#firstLists);
  }

  /**
   * Resolves once the kind's cache, if there is one, shows a write.
   * For a write whose outcome is unknown it waits for everything that has happened to the kind by now.
   */
  async showWrite(kind: Kind, changedAt: number | undefined): Promise<void> {
    const cache = this.existing(kind);
    if (!cache) return;
    changedAt ??= (await this.#context.client.call({ verb: 'list', kind, options: { limit: '1' } })).changedAt;
    await cache.reached(changedAt);
  }

  /** The kind's shared cache, if anything has asked for it. */
  existing<T extends KubeObject>(kind: Kind<T>): Cache<T> | undefined {
    return this.#caches.get(qualifiedName(kind)) as Cache<T> | undefined;
  }
}
