import { ApiError, qualifiedName, tooManyRequests } from '#api/errors';
import type { Kind, KubeObject } from '#api/kind';
import { keyOf, type ObjectRef } from '#api/meta';
import { Cache } from '#client/cache';
import type { ProcessContext } from '#process/run';
import { Barrier } from './barrier.ts';
import { Committer } from './committer.ts';
import type { Etcd } from './etcd.ts';
import { followEtcd, loadReplica, persistently } from './follower.ts';
import { openFormat } from './format.ts';
import { Replica } from './replica.ts';
import { Transaction } from './transaction.ts';
import { Turns } from './turns.ts';
import { Upkeep, type UpkeepSettings } from './upkeep.ts';
import type { Values } from './values.ts';

const MAX_TRIES = 100;

export interface StorageSettings extends UpkeepSettings {
  readonly restoredAtSeconds: number;
}

export interface TransactSettings {
  readonly dryRun?: boolean;
  /** A leader's term, which must still last when the write commits. */
  readonly term?: string;
  /** The write goes through even when etcd is full. */
  readonly essential?: boolean;
  /** Nobody waits for the write, so it may linger for others to share its commit. */
  readonly unhurried?: boolean;
}

/** The one way to etcd: reads come from a replica in memory, and writes are optimistic transactions. */
export class Storage {
  readonly replica: Replica;
  readonly upkeep: Upkeep;
  readonly #barrier: Barrier;
  readonly #committer: Committer;
  readonly #turns = new Turns();
  readonly #mirrors = new Map<string, unknown>();

  /** Waits for etcd to answer. */
  static async open(context: ProcessContext, etcd: Etcd, values: Values, settings: StorageSettings): Promise<Storage> {
    const versions = await persistently(context, () => openFormat(etcd, settings.restoredAtSeconds));
    const replica = new Replica(versions, values, context.clock);
    await persistently(context, () => loadReplica(etcd, replica));
    void followEtcd(context, etcd, replica);
    const upkeep = new Upkeep(context, etcd, replica, settings);
    void upkeep.run();
    const barrier = new Barrier(etcd, replica, context.clock, context.signal);
    return new Storage(
      replica,
      upkeep,
      barrier,
      new Committer({ etcd, replica, barrier, values, clock: context.clock }),
    );
  }

  private constructor(replica: Replica, upkeep: Upkeep, barrier: Barrier, committer: Committer) {
    this.replica = replica;
    this.upkeep = upkeep;
    this.#barrier = barrier;
    this.#committer = committer;
  }

  /** Resolves once memory shows every write that was acknowledged before the call. */
  barrier(): Promise<void> {
    return this.#barrier.pass();
  }

  /** A fresh copy, in the form in which it is stored. */
  get<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef): T | undefined {
    return this.replica.collection(qualifiedName(kind)).get(keyOf(ref))?.parse() as T | undefined;
  }

  list<T extends KubeObject>(kind: Kind<T>, namespace?: string): T[] {
    const objects: T[] = [];
    const prefix = namespace ? `${namespace}/` : '';
    this.replica.collection(qualifiedName(kind)).scan({ prefix }, (entry) => objects.push(entry.parse() as T) > 0);
    return objects;
  }

  /** Parsed objects that change in step with memory. It suits small kinds that many requests read, such as roles. */
  mirror<T extends KubeObject>(kind: Kind<T>): Cache<T> {
    const name = qualifiedName(kind);
    if (!this.#mirrors.has(name)) {
      const cache = new Cache<T>();
      this.#mirrors.set(name, cache);
      const onReset = (): void => cache.replace(this.list(kind));
      onReset();
      this.replica.collection(name).subscribe({
        onReset,
        onChange({ now, before }) {
          if (now) cache.put(now.parse() as T);
          else if (before) cache.remove(before.parse() as T);
        },
      });
    }
    return this.#mirrors.get(name) as Cache<T>;
  }

  /** Runs `attempt` and commits its edits, again and again until nothing that it read has changed in between. */
  async transact<R>(settings: TransactSettings, attempt: (transaction: Transaction) => Promise<R>): Promise<R> {
    let endTurn: (() => void) | undefined;
    try {
      for (let tries = 0; tries < MAX_TRIES; tries++) {
        const transaction = new Transaction(this.replica);
        const outcome = await this.#try(settings, transaction, attempt, endTurn !== undefined);
        if (outcome) return outcome.result;
        if (transaction.edits.size > 0) endTurn ??= await this.#turns.take([...transaction.edits.keys()]);
      }
    } finally {
      endTurn?.();
    }
    throw tooManyRequests('the object keeps changing under this write', 1);
  }

  async #try<R>(
    { dryRun, term, essential, unhurried = false }: TransactSettings,
    transaction: Transaction,
    attempt: (transaction: Transaction) => Promise<R>,
    hasTurn: boolean,
  ): Promise<{ result: R } | undefined> {
    let result: R;
    try {
      if (term && !transaction.isClaimed(`term/${term}`))
        throw new ApiError(409, 'Conflict', `the term ${term} is over`);
      result = await attempt(transaction);
    } catch (error) {
      if (!(error instanceof ApiError) || (await this.#wasCurrent(transaction))) throw error;
      return undefined;
    }
    if (dryRun || transaction.edits.size === 0) return (await this.#wasCurrent(transaction)) ? { result } : undefined;
    if (!essential) this.upkeep.requireRoomFor(transaction);
    if (!hasTurn && this.#turns.isContended(transaction.edits.keys())) return undefined;
    return (await this.#committer.commit(transaction, unhurried)) ? { result } : undefined;
  }

  /** An answer that commits nothing is never checked by etcd. Given on stale reads, it would acknowledge a write and drop it. */
  async #wasCurrent(transaction: Transaction): Promise<boolean> {
    if (transaction.reads.size > 0) await this.barrier();
    return transaction.isCurrent;
  }
}
