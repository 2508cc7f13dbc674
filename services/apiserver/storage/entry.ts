import { parseJson, stringifyJson } from '#api/codec/json';
import { parseWithoutManagedFields } from '#api/codec/parts';
import type { KubeObject } from '#api/kind';

const METADATA_OPENS = Buffer.from('"metadata":{');
const COMMA = ','.charCodeAt(0);

/**
 * An object's JSON as it is stored. It has no resourceVersion, which is only known once etcd has committed it.
 * The metadata comes before any text of the user's, so that the version can be spliced in without parsing.
 */
export function storedJsonOf({ kind, apiVersion, metadata, ...rest }: KubeObject): Buffer {
  const head = stringifyJson({ kind, apiVersion, metadata: { ...metadata, resourceVersion: undefined } });
  // Apart, because JavaScript would put a key such as "0" first.
  const tail = stringifyJson(rest);
  return Buffer.from(tail === '{}' ? head : `${head.slice(0, -1)},${tail.slice(1)}`);
}

function splice(json: Buffer, from: number, to: number, version: number): Buffer {
  const stamp = `"resourceVersion":"${version}",`;
  // Not from Node's pool, where one long-lived object would pin the garbage around it.
  const stamped = Buffer.allocUnsafeSlow(json.length - (to - from) + stamp.length);
  json.copy(stamped, 0, 0, from);
  stamped.write(stamp, from, 'latin1');
  json.copy(stamped, from + stamp.length, to);
  return stamped;
}

const startOfMetadata = (json: Buffer): number => json.indexOf(METADATA_OPENS) + METADATA_OPENS.length;

/** One version of one object, as the bytes that every get, list and watch sends. */
export class Entry {
  readonly key: string;
  readonly version: number;
  readonly json: Buffer;
  #digester: unknown;
  #digest: unknown;

  constructor(key: string, version: number, json: Buffer) {
    this.key = key;
    this.version = version;
    this.json = json;
  }

  static fromStored(key: string, version: number, storedJson: Buffer): Entry {
    const at = startOfMetadata(storedJson);
    return new Entry(key, version, splice(storedJson, at, at, version));
  }

  /** A fresh copy, which the caller may change. */
  parse(): KubeObject {
    return parseJson(this.json) as KubeObject;
  }

  /** The same object at the version of its deletion. */
  at(version: number): Entry {
    const from = startOfMetadata(this.json);
    return new Entry(this.key, version, splice(this.json, from, this.json.indexOf(COMMA, from) + 1, version));
  }

  /** Remembers the little that `digester` takes from the object, so that selectors parse it only once. */
  digest<D>(digester: (object: KubeObject) => D): D {
    if (this.#digester !== digester) {
      this.#digest = digester(parseWithoutManagedFields(this.json) as KubeObject);
      this.#digester = digester;
    }
    return this.#digest as D;
  }
}
