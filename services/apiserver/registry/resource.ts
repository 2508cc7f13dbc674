import { setMaxListeners } from 'node:events';
import { stringifyJson } from '#api/codec/json';
import { notFound, qualifiedName } from '#api/errors';
import { apiVersionOf, type Kind, type KubeObject } from '#api/kind';
import { keyOf, type ObjectRef } from '#api/meta';
import { normalize } from '#api/schema/normalize';
import { type Schema, schemaOf } from '#api/schema/schema';
import type { DeleteOptions } from '#api/types';
import type { Apiserver } from '../apiserver.ts';
import type { ApiRequest, MaybePromise } from '../request.ts';
import type { Collection } from '../storage/collection.ts';
import { Entry } from '../storage/entry.ts';
import type { Location } from '../storage/keys.ts';
import type { RequestContext, ResourceDefinition, Subresource, WriteContext } from './definition.ts';
import { type DeleteHooks, deleteObject } from './delete.ts';
import type { ObjectOutcome } from './outcome.ts';
import { Selectors } from './selectors.ts';
import { statusSubresource } from './status.ts';
import { modifyObject } from './update.ts';

const ALL_VERBS = ['create', 'delete', 'deletecollection', 'get', 'list', 'patch', 'update', 'watch'];

/** A definition bound to storage: one resource at one version, as it is served. */
export class Resource<T extends KubeObject = KubeObject> {
  readonly api: Apiserver;
  readonly definition: ResourceDefinition;
  readonly kind: Kind;
  readonly apiVersion: string;
  readonly listKind: string;
  readonly verbs: readonly string[];
  /** All but /scale, which is another kind's view of the object. */
  readonly subresources: ReadonlyMap<string, Subresource<KubeObject>>;
  readonly collectionName: string;
  readonly selectors: Selectors;
  /** Aborted when the resource is no longer served in this form. That ends its watches. */
  readonly retirement = new AbortController();
  #schema: Schema | undefined;

  constructor(api: Apiserver, definition: ResourceDefinition) {
    const { kind, status, subresources = {} } = definition;
    this.api = api;
    this.definition = definition;
    this.kind = kind;
    this.apiVersion = apiVersionOf(kind);
    this.listKind = definition.listKind ?? `${kind.kind}List`;
    this.verbs =
      definition.verbs ?? (definition.answer ? ['create'] : definition.compute ? ['get', 'list'] : ALL_VERBS);
    this.subresources = new Map(
      Object.entries({ ...(status && { status: statusSubresource(definition) }), ...subresources }),
    );
    this.collectionName = qualifiedName(definition.conversion?.storedAs ?? kind);
    this.selectors = new Selectors(definition);
    setMaxListeners(0, this.retirement.signal);
  }

  /** Compiled on first use, since most kinds are never asked for. */
  get schema(): Schema {
    return (this.#schema ??= this.definition.schema ?? schemaOf(this.kind));
  }

  get collection(): Collection {
    return this.api.storage.replica.collection(this.collectionName);
  }

  locate({ namespace, name }: ObjectRef): Location {
    return { collection: this.collectionName, key: this.kind.namespaced ? keyOf({ namespace, name }) : name };
  }

  /** A fresh copy, in the form in which it is served. */
  objectOf(entry: Entry): MaybePromise<KubeObject> {
    const { conversion } = this.definition;
    if (!conversion || conversion.isServedForm?.(entry.json)) return entry.parse();
    return Promise.resolve(conversion.fromStored([entry.parse()])).then(([object]) => object as KubeObject);
  }

  /** A copy that may be changed, in the form in which it would be stored. */
  normalized(object: KubeObject): KubeObject {
    return normalize(this.schema, object) as KubeObject;
  }

  /** The JSON that clients get. Unless the kind is stored in another form, it is the stored bytes. */
  async present(entries: readonly Entry[]): Promise<Buffer[]> {
    const { conversion } = this.definition;
    const foreign = conversion ? entries.filter((entry) => !conversion.isServedForm?.(entry.json)) : [];
    if (!conversion || foreign.length === 0) return entries.map((entry) => entry.json);
    const objects = await conversion.fromStored(foreign.map((entry) => entry.parse()));
    const converted = new Map(foreign.map((entry, index) => [entry, Buffer.from(stringifyJson(objects[index]))]));
    return entries.map((entry) => converted.get(entry) ?? entry.json);
  }

  /** Those of the stored entries that match once they are in the form in which they are served. */
  async selectServed(entries: readonly Entry[], matches: (served: Entry) => boolean): Promise<Entry[]> {
    const served = await this.present(entries);
    return entries.filter((entry, index) => {
      const json = served[index] ?? entry.json;
      return matches(json === entry.json ? entry : new Entry(entry.key, entry.version, json));
    });
  }

  async outcomeOf(code: number, entry: Entry): Promise<ObjectOutcome> {
    const [json = entry.json] = await this.present([entry]);
    return { type: 'object', code, kind: this.kind, json, changedAt: entry.version, key: entry.key };
  }

  /** A consistent read. */
  async get(ref: ObjectRef): Promise<T> {
    await this.api.storage.barrier();
    const entry = this.collection.get(this.locate(ref).key);
    if (!entry) throw notFound(this.kind, ref.name);
    return (await this.objectOf(entry)) as T;
  }

  /** Changes the request's object in place, without admission or validation. `change` runs again if it loses a race. */
  async modify(
    context: RequestContext,
    change: (object: T, context: WriteContext) => MaybePromise<void>,
  ): Promise<void> {
    await modifyObject(this, context, (object, write) => change(object as T, write));
  }

  delete(request: ApiRequest, options: DeleteOptions, hooks?: DeleteHooks<T>): Promise<ObjectOutcome> {
    return deleteObject(this, request, request, options, hooks as DeleteHooks<KubeObject>);
  }
}
