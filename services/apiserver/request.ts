import type { X509Certificate } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { parseFieldSelector, pinnedValue } from '#api/field-selector';

export type MaybePromise<T> = T | Promise<T>;

export interface User {
  readonly name: string;
  readonly uid?: string;
  readonly groups: readonly string[];
  readonly extra?: Readonly<Record<string, readonly string[]>>;
  /** Who is really calling, under `kubectl --as`. */
  readonly impersonator?: string;
}

/** What a caller presented at either door. */
export interface Credentials {
  /** `untrusted` unless TLS has verified it against --client-ca-file. It is the same object for a whole connection. */
  readonly certificate?: X509Certificate | 'untrusted';
  /** The request came in by --insecure-port. */
  readonly isInsecure?: boolean;
  readonly headers: IncomingHttpHeaders;
}

/** What a request asks to do. A part that does not apply is the empty string. */
export interface Attributes {
  /** get, list, watch, create, update, patch, delete or deletecollection; outside resources, the method in lower case. */
  readonly verb: string;
  readonly group: string;
  readonly version: string;
  /** Empty for a path such as /version. */
  readonly resource: string;
  readonly subresource: string;
  /** For a Namespace, its own name. */
  readonly namespace: string;
  /** For a list or a watch, the name that its field selector pins. */
  readonly name: string;
  /** The URL's path. Empty over gRPC. */
  readonly path: string;
  /** The query string, or a gRPC call's options. */
  readonly options: URLSearchParams;
}

/** A request as REST and gRPC both hand it to the pipeline. */
export interface ApiRequest extends Attributes {
  readonly user: User;
  readonly userAgent: string;
  /** A leader's term. The request's write commits only while that lasts. */
  readonly term?: string;
  /** Nobody waits for the write, as for the renewal of a Lease. */
  readonly unhurried?: boolean;
  /** Sent back as Warning headers. */
  readonly warnings: Set<string>;
  /** More headers for the reply, whether it succeeds or not. */
  readonly replyHeaders: Record<string, string>;
  /** The body's size, where that is known before it is read. */
  readonly bodyBytes?: number;
  /** For a reply that is sent bit by bit: resolves once it is all out, or the client has left. */
  readonly delivered?: () => Promise<void>;
}

export interface Body {
  readonly bytes: Uint8Array;
  /** Without parameters such as the charset. */
  readonly contentType: string;
}

export const MAX_BODY_BYTES = 3 * 2 ** 20;

/** A list or a watch of one name is authorized as being about that name. */
export const pinnedName = (options: URLSearchParams): string =>
  pinnedValue(parseFieldSelector(options.get('fieldSelector') ?? ''), 'metadata.name') ?? '';
