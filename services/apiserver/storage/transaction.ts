import { qualifiedName, tooLarge } from '#api/errors';
import type { Kind, KubeObject } from '#api/kind';
import { keyOf, type ObjectRef } from '#api/meta';
import { type Entry, storedJsonOf } from './entry.ts';
import { CLAIMS, etcdKeyOf, type Location } from './keys.ts';
import type { Replica } from './replica.ts';

/** Leaves room below the 4 MiB that etcd is started to accept. */
const MAX_OBJECT_BYTES = 3 * 2 ** 20;

export interface Read extends Location {
  readonly entry: Entry | undefined;
}

export interface Edit extends Location {
  /** Undefined for a delete. */
  readonly json: Buffer | undefined;
  /** Set when it commits. */
  version?: number;
}

const locate = (kind: Kind, ref: ObjectRef): Location => ({ collection: qualifiedName(kind), key: keyOf(ref) });

/** Reads from memory and gathers edits. They commit only if etcd finds everything that was read unchanged. */
export class Transaction {
  /** Both by etcd key. */
  readonly reads = new Map<string, Read>();
  readonly edits = new Map<string, Edit>();
  readonly #replica: Replica;

  constructor(replica: Replica) {
    this.#replica = replica;
  }

  /** Whether memory still shows what was read. */
  get isCurrent(): boolean {
    for (const { collection, key, entry } of this.reads.values()) {
      if (this.#replica.collection(collection).get(key)?.version !== entry?.version) return false;
    }
    return true;
  }

  read(location: Location): Entry | undefined {
    const etcdKey = etcdKeyOf(location);
    const { collection, key } = location;
    if (!this.reads.has(etcdKey)) {
      this.reads.set(etcdKey, { collection, key, entry: this.#replica.collection(collection).get(key) });
    }
    return this.reads.get(etcdKey)?.entry;
  }

  put(location: Location, object: KubeObject): Edit {
    const json = storedJsonOf(object);
    if (json.length > MAX_OBJECT_BYTES)
      throw tooLarge(`${json.length} bytes to store, and the limit is ${MAX_OBJECT_BYTES}`);
    return this.#stage(location, json);
  }

  remove(location: Location): Edit {
    return this.#stage(location, undefined);
  }

  /** Commits only if the object stays as memory now shows it. */
  dependOn(kind: Kind, ref: ObjectRef): void {
    this.read(locate(kind, ref));
  }

  get<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef): T | undefined {
    return this.read(locate(kind, ref))?.parse() as T | undefined;
  }

  /** Changes another object in the same commit, without admission or validation. One that does not exist is left so. */
  edit<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef, change: (object: T) => void): void {
    const object = this.get(kind, ref);
    if (!object) return;
    change(object);
    this.put(locate(kind, ref), object);
  }

  isClaimed(name: string): boolean {
    return this.read({ collection: CLAIMS, key: name }) !== undefined;
  }

  /** The value names the holder, for whoever looks into etcd. */
  claim(name: string, holder: Location): void {
    this.#stage(
      { collection: CLAIMS, key: name },
      Buffer.from(JSON.stringify({ metadata: { name: etcdKeyOf(holder) } })),
    );
  }

  release(name: string): void {
    if (this.isClaimed(name)) this.remove({ collection: CLAIMS, key: name });
  }

  #stage({ collection, key }: Location, json: Buffer | undefined): Edit {
    const edit = { collection, key, json };
    this.read(edit);
    this.edits.set(etcdKeyOf(edit), edit);
    return edit;
  }
}
