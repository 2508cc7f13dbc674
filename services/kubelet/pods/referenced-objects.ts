import { hasReason } from '#api/errors';
import type { Kind, KubeObject } from '#api/kind';
import { ConfigMap, Secret } from '#api/kinds';
import type { Client } from '#client/client';

/** Short, so that a container restarts promptly from the last copies while no apiserver answers. */
const READ_LIMIT_MS = 3000;

/** A ConfigMap's or a Secret's data. */
export type Entries = ReadonlyMap<string, Buffer>;

export type DataKind = 'configmap' | 'secret';

export const DATA_KINDS = { configmap: ConfigMap, secret: Secret } as const;

const decode = (data: Record<string, string> | undefined, encoding: BufferEncoding): [string, Buffer][] =>
  Object.entries(data ?? {}).map(([key, value]) => [key, Buffer.from(value, encoding)]);

/** Reads the objects that one pod refers to. Each read is fresh, unless no apiserver answers. */
export class ReferencedObjects {
  readonly #client: Client;
  readonly #namespace: string | undefined;
  readonly #lastCopies = new Map<string, KubeObject | undefined>();

  constructor(client: Client, namespace: string | undefined) {
    this.#client = client;
    this.#namespace = namespace;
  }

  async find<T extends KubeObject>(kind: Kind<T>, name: string): Promise<T | undefined> {
    const key = `${kind.kind}/${name}`;
    const namespace = kind.namespaced ? this.#namespace : undefined;
    try {
      this.#lastCopies.set(key, await this.#client.find(kind, { namespace, name }, { timeoutMs: READ_LIMIT_MS }));
    } catch (error) {
      if (!hasReason(error, 'Timeout', 'ServiceUnavailable') || !this.#lastCopies.has(key)) throw error;
    }
    return this.#lastCopies.get(key) as T | undefined;
  }

  /** An optional object that does not exist has no entries. */
  async entries(kind: DataKind, name: string = '', optional: boolean = false): Promise<Entries> {
    const entries = await (kind === 'secret' ? this.#secretEntries(name) : this.#configMapEntries(name));
    if (entries === undefined && !optional) throw new Error(`${kind} "${name}" not found`);
    return new Map(entries);
  }

  async #secretEntries(name: string): Promise<[string, Buffer][] | undefined> {
    const secret = await this.find(Secret, name);
    return secret && decode(secret.data, 'base64');
  }

  async #configMapEntries(name: string): Promise<[string, Buffer][] | undefined> {
    const configMap = await this.find(ConfigMap, name);
    return configMap && [...decode(configMap.data, 'utf8'), ...decode(configMap.binaryData, 'base64')];
  }
}
