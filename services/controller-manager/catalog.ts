import { parseJson } from '#api/codec/json';
import { ApiError, qualifiedName } from '#api/errors';
import type { Kind, KubeObject } from '#api/kind';
import { CustomResourceDefinition } from '#api/kinds';
import type { Status } from '#api/types';
import type { Cache } from '#client/cache';
import type { Client } from '#client/client';
import { inform } from '#client/informers';
import { Runner, type RunnerContext } from '#client/runner';
import { sleep } from '#process/clock';
import { deferred } from '#process/deferred';

export type ServedKind = Kind & { readonly verbs: readonly string[] };
export type CatalogListener = (kind: Kind, now: KubeObject | undefined, before: KubeObject | undefined) => void;

const DISCOVERY_TIMEOUT_MS = 10_000;
/** One custom kind that cannot be listed, say for a broken conversion webhook, must not hold up all the others. */
const FIRST_LIST_LIMIT_MS = 10_000;

/** Each stored kind, at its preferred version. */
export async function discover({ connection }: Client): Promise<ServedKind[]> {
  const { code, body } = await connection.call({ verb: 'discover' }, DISCOVERY_TIMEOUT_MS);
  if (code >= 400) throw ApiError.fromStatus(parseJson(body) as Status);
  return parseJson(body) as ServedKind[];
}

/** Events are many, expire by themselves and own nothing. */
const isFollowed = ({ kind, group, verbs }: ServedKind): boolean =>
  verbs.includes('watch') && !(kind === 'Event' && (group === '' || group === 'events.k8s.io'));

export interface Collection {
  readonly kind: Kind;
  readonly cache: Cache<KubeObject>;
}

/** Every object of every kind, custom ones too. Of kinds that no controller has a cache for, it keeps only the metadata. */
export class Catalog {
  readonly #context: RunnerContext;
  readonly #runner: Runner;
  readonly #listeners: CatalogListener[] = [];
  readonly #followed = new Map<string, Collection & { stop: () => void }>();
  readonly #firstRound = deferred();
  #filled: Promise<unknown> = this.#firstRound.promise;

  constructor(context: RunnerContext) {
    this.#context = context;
    this.#runner = new Runner(context, { name: 'catalog', reconcile: () => this.#rediscover() });
  }

  /** Resolves once the objects of all kinds that are known by now have been heard of. */
  get filled(): Promise<unknown> {
    return this.#filled;
  }

  /** Call it before `start`. A kind that is no longer served reports all its objects as gone. */
  onChange(listener: CatalogListener): void {
    this.#listeners.push(listener);
  }

  /** Call it once the controllers have asked for their caches, so that it can share them. */
  start(): Promise<void> {
    this.refresh();
    return this.#runner.start();
  }

  refresh(): void {
    this.#runner.mark('kinds');
  }

  get collections(): Collection[] {
    return [...this.#followed.values()];
  }

  /** The kind that a reference names, at whichever version it is served. */
  kindOf({ apiVersion = '', kind }: { apiVersion?: string; kind: string }): Kind | undefined {
    const group = apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
    return this.collections.find((each) => each.kind.group === group && each.kind.kind === kind)?.kind;
  }

  async #rediscover(): Promise<void> {
    const { client, clock, signal } = this.#context;
    const served = new Map((await discover(client)).filter(isFollowed).map((kind) => [qualifiedName(kind), kind]));
    for (const [name, { kind, stop }] of this.#followed) {
      if (served.get(name)?.version === kind.version) continue;
      stop();
      this.#followed.delete(name);
    }
    const fresh = [...served.values()].filter((kind) => !this.#followed.has(qualifiedName(kind)));
    const firstLists = Promise.all(fresh.map((kind) => this.#follow(kind).synced));
    const round = Promise.race([firstLists, sleep(clock, FIRST_LIST_LIMIT_MS, signal)]);
    void round.then(() => this.#firstRound.resolve());
    this.#filled = Promise.all([this.#filled, round]);
  }

  #follow(kind: Kind): Cache<KubeObject> {
    const { informers, signal } = this.#context;
    const stopping = new AbortController();
    const context = { ...this.#context, signal: AbortSignal.any([signal, stopping.signal]) };
    const cache = informers.existing(kind) ?? inform(context, kind, { view: 'metadata' });
    const tell = (now: KubeObject | undefined, before: KubeObject | undefined): void => {
      for (const listener of this.#listeners) listener(kind, now, before);
    };
    cache.onChange(tell);
    if (qualifiedName(kind) === qualifiedName(CustomResourceDefinition)) cache.onChange(() => this.refresh());
    const stop = (): void => {
      stopping.abort();
      for (const object of cache.list()) tell(undefined, object);
    };
    this.#followed.set(qualifiedName(kind), { kind, cache, stop });
    return cache;
  }
}
