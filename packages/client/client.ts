import { stringifyJson } from '#api/codec/json';
import { parseWithoutManagedFields } from '#api/codec/parts';
import { ApiError, hasReason } from '#api/errors';
import { apiVersionOf, type Draft, type Kind, type KubeObject } from '#api/kind';
import type { ObjectRef } from '#api/meta';
import type { DeleteOptions, ListMeta, Status } from '#api/types';
import type { Connection } from './connection.ts';
import type { Call } from './session.ts';

const DEFAULT_TIMEOUT_MS = 30_000;

const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  strategic: 'application/strategic-merge-patch+json',
  json: 'application/json-patch+json',
  apply: 'application/apply-patch+yaml',
} as const;

export interface Selection {
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** For a watch: objects come with nothing but their kind and metadata. */
  readonly view?: 'metadata';
}

export interface CallSettings {
  readonly subresource?: string;
  /** When it passes, the client moves to another apiserver if there is one. */
  readonly timeoutMs?: number;
  /** The reply has nothing but the object's `metadata.name`, which spares both ends the rest. */
  readonly nameOnly?: boolean;
  /** Nobody waits for this write, so it may linger a few milliseconds for others to share its commit. */
  readonly unhurried?: boolean;
  /** What REST has in its query string. */
  readonly options?: Readonly<Record<string, string>>;
}

export interface PatchSettings extends CallSettings {
  /** `merge` unless given. */
  readonly type?: keyof typeof PATCH_TYPES;
}

export interface ApiCall extends CallSettings, Selection {
  readonly verb: 'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete' | 'deletecollection';
  readonly kind: Kind;
  readonly name?: string;
  readonly body?: unknown;
  readonly contentType?: string;
}

export interface Answer<T> {
  readonly value: T;
  /** For a write, the version of the change. For a list, that of the collection's latest change. */
  readonly changedAt: number;
}

/** What a derived client adds to every call. */
export interface ClientScope {
  /** A leader's term. Writes fail once it is over. */
  readonly term?: string;
  /** Hears of each write's end. `changedAt` is undefined when the outcome is unknown. */
  readonly onWrite?: (kind: Kind, changedAt: number | undefined) => void;
}

/** Carries calls: a connection, or inside the apiserver a function call. */
export type Transport = Pick<Connection, 'call' | 'close'>;

export function toWire(call: ApiCall, term?: string): Call {
  const { verb, kind, subresource, namespace, name, contentType, labelSelector, fieldSelector, unhurried } = call;
  const view = call.nameOnly ? 'name' : call.view;
  const { group, version, resource } = kind;
  const options = {
    ...call.options,
    ...(labelSelector && { labelSelector }),
    ...(fieldSelector && { fieldSelector }),
    ...(view && { view }),
  };
  const body = call.body === undefined ? undefined : Buffer.from(stringifyJson(call.body));
  return { verb, group, version, resource, subresource, namespace, name, options, body, contentType, term, unhurried };
}

const at = ({ namespace, name }: Partial<ObjectRef>): Partial<ObjectRef> => ({ namespace, name });

/** The typed API over gRPC. A refusal is thrown as an `ApiError`, and nothing is retried. */
export class Client<C extends Transport = Connection> {
  readonly connection: C;
  readonly #scope: ClientScope;

  constructor(connection: C, scope: ClientScope = {}) {
    this.connection = connection;
    this.#scope = scope;
  }

  /** A client on the same connection. */
  scoped(scope: ClientScope): Client<C> {
    return new Client(this.connection, { ...this.#scope, ...scope });
  }

  /** Any call at all, such as a create on a subresource. */
  async call<T>(call: ApiCall): Promise<Answer<T>> {
    const onWrite = call.verb === 'get' || call.verb === 'list' ? undefined : this.#scope.onWrite;
    try {
      const reply = await this.connection.call(toWire(call, this.#scope.term), call.timeoutMs ?? DEFAULT_TIMEOUT_MS);
      const value = parseWithoutManagedFields(reply.body);
      if (reply.code >= 400) throw ApiError.fromStatus(value as Status);
      onWrite?.(call.kind, reply.changedAt);
      return { value: value as T, changedAt: reply.changedAt };
    } catch (error) {
      if (hasReason(error, 'Timeout')) onWrite?.(call.kind, undefined);
      throw error;
    }
  }

  get<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef, settings?: CallSettings): Promise<T> {
    return this.#value({ verb: 'get', kind, ...at(ref), ...settings });
  }

  /** Like `get`, but an object that does not exist is `undefined`. */
  find<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef, settings?: CallSettings): Promise<T | undefined> {
    return unlessRefused(this.get(kind, ref, settings), 'NotFound');
  }

  list<T extends KubeObject>(
    kind: Kind<T>,
    settings?: Selection & CallSettings,
  ): Promise<{ metadata: ListMeta; items: T[] }> {
    return this.#value({ verb: 'list', kind, ...settings });
  }

  create<T extends KubeObject>(kind: Kind<T>, draft: NoInfer<Draft<T>>, settings?: CallSettings): Promise<T> {
    const body = { apiVersion: apiVersionOf(kind), kind: kind.kind, ...draft };
    return this.#value({ verb: 'create', kind, namespace: draft.metadata.namespace, body, ...settings });
  }

  /** Fails with a Conflict if the object has a resourceVersion and that is no longer the current one. */
  update<T extends KubeObject>(kind: Kind<T>, object: NoInfer<Draft<T>>, settings?: CallSettings): Promise<T> {
    const body = { apiVersion: apiVersionOf(kind), kind: kind.kind, ...object };
    return this.#value({ verb: 'update', kind, ...at(object.metadata), body, ...settings });
  }

  /** Sends only what the status endpoint reads. The object's uid and resourceVersion are preconditions. */
  updateStatus<T extends KubeObject & { status?: unknown }>(
    kind: Kind<T>,
    { apiVersion, metadata }: T,
    status: T['status'],
  ): Promise<T> {
    const body = { apiVersion, kind: kind.kind, metadata, status };
    return this.#value({ verb: 'update', kind, ...at(metadata), subresource: 'status', body });
  }

  patch<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef, patch: unknown, settings: PatchSettings = {}): Promise<T> {
    const contentType = PATCH_TYPES[settings.type ?? 'merge'];
    return this.#value({ verb: 'patch', kind, ...at(ref), body: patch, contentType, ...settings });
  }

  /** With a `uid` in `ref`, as an object's metadata has, a newer object of the same name is left alone. */
  async delete(kind: Kind, ref: ObjectRef & { uid?: string }, options: DeleteOptions = {}): Promise<void> {
    const body = { preconditions: { uid: ref.uid }, ...options };
    await this.call({ verb: 'delete', kind, ...at(ref), body });
  }

  close(): void {
    this.connection.close();
  }

  async #value<T>(call: ApiCall): Promise<T> {
    return (await this.call<T>(call)).value;
  }
}

/** Turns the named refusals, such as `NotFound` or `AlreadyExists`, into `undefined`. */
export async function unlessRefused<T>(call: Promise<T>, ...reasons: string[]): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (hasReason(error, ...reasons)) return undefined;
    throw error;
  }
}
