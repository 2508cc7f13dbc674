import BTreeModule from 'sorted-btree';
import type { Entry } from './entry.ts';
import { type Change, History } from './history.ts';

// The library is CommonJS with a `default` export, which Node and bundlers unwrap differently.
const BTree = (BTreeModule as { default?: typeof BTreeModule }).default ?? BTreeModule;
type Entries = BTreeModule<string, Entry>;

const emptyTree = (): Entries =>
  new BTree<string, Entry>(undefined, (one, other) => (one < other ? -1 : Number(one > other)));

/** Says that a subscriber cares only for entries with one value, such as the pods of one node. */
export interface Pin {
  readonly read: (entry: Entry) => string;
  readonly value: string;
}

export interface Subscriber {
  readonly pin?: Pin;
  onChange(change: Change): void;
  /** The collection was loaded anew, and what changed in between is unknown. */
  onReset(): void;
}

const UNPINNED: Pin = { read: () => '', value: '' };

/** All objects of one resource, in memory and ordered by key. */
export class Collection {
  #entries = emptyTree();
  /** The same entries. A write looks its key up five times, and in the tree that means comparing long prefixes. */
  #byKey = new Map<string, Entry>();
  #history: History;
  /** By how the pinned value is read, then by that value. So a change costs nothing for those who do not care. */
  readonly #subscribers = new Map<Pin['read'], Map<string, Set<Subscriber>>>();

  constructor(version: number) {
    this.#history = new History(version);
  }

  get history(): History {
    return this.#history;
  }

  get size(): number {
    return this.#entries.size;
  }

  get(key: string): Entry | undefined {
    return this.#byKey.get(key);
  }

  /** In key order, until `visit` returns false. With a `version`, which the history must cover, as things were then. */
  scan({ prefix = '', after = '', version = Infinity }, visit: (entry: Entry) => boolean): void {
    const entries = version < this.#history.latestVersion ? this.#entriesAt(version) : this.#entries;
    for (const entry of entries.values(after > prefix ? after : prefix)) {
      if (!entry.key.startsWith(prefix)) return;
      if (entry.key !== after && !visit(entry)) return;
    }
  }

  apply(key: string, version: number, now: Entry | undefined): void {
    const change = { key, version, now, before: this.get(key) };
    for (const entries of [this.#entries, this.#byKey]) {
      if (now) entries.set(key, now);
      else entries.delete(key);
    }
    this.#history.add(change);

    for (const [read, byValue] of this.#subscribers) {
      const [value, previousValue] = [now && read(now), change.before && read(change.before)];
      for (const each of value === previousValue ? [value] : [value, previousValue]) {
        if (each !== undefined) byValue.get(each)?.forEach((subscriber) => subscriber.onChange(change));
      }
    }
  }

  reset(entries: Entry[], version: number): void {
    this.#entries = emptyTree();
    this.#byKey = new Map(entries.map((entry) => [entry.key, entry]));
    for (const entry of entries) this.#entries.set(entry.key, entry);
    this.#history = new History(version);
    for (const byValue of this.#subscribers.values()) {
      for (const subscribers of byValue.values()) subscribers.forEach((subscriber) => subscriber.onReset());
    }
  }

  /** Returns a way to stop. */
  subscribe(subscriber: Subscriber): () => void {
    const { read, value } = subscriber.pin ?? UNPINNED;
    const byValue = this.#subscribers.get(read) ?? new Map<string, Set<Subscriber>>();
    const subscribers = byValue.get(value) ?? new Set();
    this.#subscribers.set(read, byValue.set(value, subscribers.add(subscriber)));
    return () => {
      if (!subscribers.delete(subscriber)) return;
      if (subscribers.size === 0) byValue.delete(value);
      if (byValue.size === 0) this.#subscribers.delete(read);
    };
  }

  /** Undoes the later changes on a copy-on-write clone. */
  #entriesAt(version: number): Entries {
    const entries = this.#entries.clone();
    for (const { key, before } of this.#history.after(version).toReversed()) {
      if (before) entries.set(key, before);
      else entries.delete(key);
    }
    return entries;
  }
}
