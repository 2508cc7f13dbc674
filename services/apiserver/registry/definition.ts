import type { GroupResource } from '#api/errors';
import type { FieldError } from '#api/field-error';
import type { Kind, KubeObject } from '#api/kind';
import type { Schema } from '#api/schema/schema';
import type { DeleteOptions, JSONSchemaProps } from '#api/types';
import type { Apiserver } from '../apiserver.ts';
import type { ApiRequest, MaybePromise } from '../request.ts';
import type { HttpExchange } from '../rest/exchange.ts';
import type { Transaction } from '../storage/transaction.ts';
import type { Resource } from './resource.ts';

export interface RequestContext {
  readonly api: Apiserver;
  readonly request: ApiRequest;
  readonly nowMs: number;
  readonly dryRun: boolean;
}

/** One try at a write. A try that loses a race is thrown away and made again, so it must have no other effects. */
export interface WriteContext extends RequestContext {
  readonly transaction: Transaction;
}

/** A column of `kubectl get`. The registry adds Name in front. */
export interface Column<T> {
  readonly name: string;
  readonly type?: 'string' | 'integer' | 'number' | 'boolean' | 'date';
  readonly format?: string;
  readonly description?: string;
  /** Shown only by `-o wide`. */
  readonly wide?: boolean;
  cell(object: T, nowMs: number): string | number | boolean | null;
}

/** An endpoint that reads the whole object and writes one part of it, as /status does. */
export interface PartSubresource<T> {
  readonly type: 'part';
  /** get, patch and update unless given. */
  readonly verbs?: readonly string[];
  /** The top-level fields in which a writer here can come to own something. */
  readonly owns: readonly string[];
  /** Copies the part from what was sent onto `object`, a copy of the stored one. */
  take(object: T, sent: T, context: WriteContext): void;
  validate?(object: T, before: T, context: WriteContext): MaybePromise<FieldError[]>;
}

/** An endpoint that takes a POST of another kind and does something with it: a binding, an eviction, a review. */
export interface Action<T extends KubeObject, Sent extends KubeObject = KubeObject> {
  readonly type: 'action';
  readonly kind: Kind<Sent>;
  /** `sent` has passed admission. Resolves to the reply, or to nothing for a plain success. */
  run(sent: Sent, context: RequestContext, resource: Resource<T>): MaybePromise<object | void>;
}

/** An endpoint that takes over the HTTP exchange: logs, exec, a proxy. */
export interface ConnectSubresource<T> {
  readonly type: 'connect';
  /** The kind that discovery and admission name, such as PodExecOptions. Without it, as for logs, admission is not asked. */
  readonly optionsKind?: string;
  /** The options that admission sees. */
  options?(request: ApiRequest): object;
  readonly verbs: readonly string[];
  /** An ApiError that it throws before replying is sent as a Status. */
  serve(object: T, context: RequestContext, http: HttpExchange): Promise<void>;
}

export type Subresource<T extends KubeObject> = PartSubresource<T> | Action<T> | ConnectSubresource<T>;

/** For a kind that is stored in another form: another version, or another group. */
export interface Conversion<T> {
  readonly storedAs: GroupResource;
  toStored(object: T): MaybePromise<KubeObject>;
  fromStored(objects: KubeObject[]): MaybePromise<T[]>;
  /** Whether these stored bytes can be sent as they are. */
  isServedForm?(json: Buffer): boolean;
  /** Whether these stored bytes are in a form that is no longer written. */
  isStale?(json: Buffer): boolean;
}

/** What is special about a kind. The registry does everything else, the same way for all. */
export interface ResourceTraits<T extends KubeObject> {
  readonly singular?: string;
  readonly listKind?: string;
  readonly shortNames?: readonly string[];
  readonly categories?: readonly string[];
  /** All eight unless given. */
  readonly verbs?: readonly string[];
  /** For a kind that is not in the schema table. */
  readonly schema?: Schema;
  /** What OpenAPI says of such a kind. Unless given, it says that any field is allowed. */
  readonly openApi?: JSONSchemaProps;
  /** A custom resource takes neither protobuf nor strategic patches. */
  readonly custom?: boolean;
  /** Sent with every request, for a deprecated kind. */
  readonly deprecation?: string;
  /** Its writes go through even when etcd is full. */
  readonly essential?: boolean;

  /** Changes the object in place. Runs on every write, also on what a patch or a webhook made. */
  applyDefaults?(object: T): void;
  /** Sets what the server decides, after mutating admission. With `status`, what was sent there is already gone. */
  prepareCreate?(object: T, context: WriteContext): MaybePromise<void>;
  prepareUpdate?(object: T, before: T, context: WriteContext): MaybePromise<void>;
  /** What is wrong with a name. Unless given, it must be a DNS subdomain. */
  nameProblems?(name: string): string[];
  /** Runs on create and update. The registry checks the metadata. */
  validate?(object: T, before: T | undefined, context: WriteContext): MaybePromise<FieldError[]>;
  /** Dotted paths that an update may not change. */
  readonly immutable?: readonly string[];
  warnings?(object: T): string[];

  /** Serves /status, and keeps writes to the object itself away from the status. */
  readonly status?: {
    /** A create may set the status, as a kubelet's does for its Node. */
    readonly settableOnCreate?: boolean;
    prepare?(object: T, before: T, context: WriteContext): void;
    validate?(object: T, before: T, context: WriteContext): MaybePromise<FieldError[]>;
  };
  /** Counts changes outside metadata and status, and any others that the function reports. */
  readonly generation?: true | ((object: T, before: T) => boolean);
  /** Serves /scale. These are dotted paths; the selector is a LabelSelector, a plain map or a string. */
  readonly scale?: { readonly desired: string; readonly observed: string; readonly selector?: string };
  readonly subresources?: Readonly<Record<string, Subresource<T>>>;

  /** A PUT of an object that does not exist creates it. */
  readonly createOnUpdate?: boolean;
  /** A PUT must carry a resourceVersion. */
  readonly updateNeedsVersion?: boolean;
  /**
   * Names that no two objects may hold at once, such as `node-port/30080`. They are taken and given up in the object's
   * own transaction. `context.transaction.isClaimed` tells which are free.
   */
  claims?(object: T): string[];

  /** How long the object lingers after a delete. Only pods do. */
  gracePeriodSeconds?(object: T, options: DeleteOptions): number;
  /** Changes the object in place as its deletion begins. */
  prepareDelete?(object: T, context: WriteContext): void;
  /** Keeps a deleted object as a finalizer would. */
  isHeld?(object: T): boolean;
  /** A delete that names no policy leaves the dependents, as it does for a Job. */
  readonly orphansByDefault?: boolean;
  /** A delete answers with the object rather than a Status. */
  readonly returnsDeleted?: boolean;

  /** Field selectors besides the name and namespace. Each has a dotted path into the stored object, or a function of it. */
  readonly selectableFields?: Readonly<Record<string, string | ((stored: never) => string)>>;
  /** The columns after Name. Unless given, there is Created At. */
  readonly columns?: readonly Column<T>[];
  /** For a table that does not begin with Name, as that of Events. */
  readonly omitsNameColumn?: boolean;

  readonly conversion?: Conversion<T>;
  /** For a kind that is never stored and only answers a create, as the reviews do. */
  answer?(sent: T, context: RequestContext): MaybePromise<object | void>;
  /** For a kind that is never stored and is worked out on each get or list, as metrics are. */
  compute?(context: RequestContext): MaybePromise<T[]>;
}

export interface ResourceDefinition<T extends KubeObject = KubeObject> extends ResourceTraits<T> {
  readonly kind: Kind<T>;
}

/** The type is erased here, so that all kinds fit in one list. The registry hands each only objects of its schema. */
export function defineResource<T extends KubeObject>(
  kind: Kind<T>,
  traits: ResourceTraits<NoInfer<T>> = {},
): ResourceDefinition {
  return { kind, ...traits } as ResourceDefinition<T> as unknown as ResourceDefinition;
}

export function defineAction<T extends KubeObject, Sent extends KubeObject>(
  kind: Kind<Sent>,
  run: Action<T, NoInfer<Sent>>['run'],
): Action<T> {
  return { type: 'action', kind, run } as Action<T>;
}
