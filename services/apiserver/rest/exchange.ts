import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import type { ApiRequest, MaybePromise } from '../request.ts';

/** One HTTP request and its reply. Over HTTP/2 these are Node's compatibility objects, which act the same. */
export interface HttpExchange {
  readonly incoming: IncomingMessage;
  readonly response: ServerResponse;
  /** What follows the subresource in the path, still percent-encoded: `/metrics` in `…/proxy/metrics`. */
  readonly trailingPath: string;
  /** Present when the client asks to switch protocols. Calling it takes the socket away from `response`. */
  readonly upgrade?: () => { socket: Duplex; head: Buffer };
}

export interface HttpReply {
  /** 200 unless given. */
  readonly code?: number;
  /** JSON unless given. */
  readonly contentType?: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** A list of buffers is sent one after the other. */
  readonly body: string | Buffer | readonly Uint8Array[];
}

/** Writes the reply itself, for as long as it likes, after the request has given its seat in flow control back. */
export type TakeOver = () => Promise<void>;

/** Serves what the registry does not: /version, discovery, OpenAPI. It answers `undefined` to a path that is not its own. */
export type Route = (request: ApiRequest, http: HttpExchange) => MaybePromise<HttpReply | TakeOver | undefined>;
