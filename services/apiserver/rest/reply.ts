import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { Http2ServerResponse } from 'node:http2';
import { Readable, type Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { constants, createGzip } from 'node:zlib';
import type { ApiError } from '#api/errors';
import type { ApiRequest } from '../request.ts';
import type { HttpExchange, HttpReply } from './exchange.ts';

const GZIP_FROM_BYTES = 128 * 1024;
/** A long reply goes out in chunks of this size, as fast as the client reads, and is never whole in memory. */
const CHUNK_BYTES = 256 * 1024;
const MAX_WARNINGS = 32;
const MAX_WARNING_LENGTH = 1024;

export const jsonReply = (value: object, contentType?: string): HttpReply => ({
  body: JSON.stringify(value),
  contentType,
});

export function statusReply(error: ApiError): HttpReply {
  const retryAfter = error.details?.retryAfterSeconds;
  const headers = retryAfter ? { 'retry-after': String(retryAfter) } : undefined;
  return { ...jsonReply(error.toStatus()), code: error.code, headers };
}

/** A warning can quote the user's text, which must stay inside its quotes. Node sends a header's characters as bytes. */
function warningHeader(text: string): string {
  const quoted = text
    .slice(0, MAX_WARNING_LENGTH)
    .replace(/\p{Cc}/gu, ' ')
    .replace(/["\\]/g, '\\$&');
  return `299 - "${Buffer.from(quoted).toString('latin1')}"`;
}

export function headersFor(
  request: ApiRequest | undefined,
  contentType: string = 'application/json',
): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = {
    'content-type': contentType,
    'cache-control': 'no-cache, private',
    ...request?.replyHeaders,
  };
  if (request?.warnings.size) headers['Warning'] = [...request.warnings].slice(0, MAX_WARNINGS).map(warningHeader);
  return headers;
}

const joined = (pieces: readonly Uint8Array[]): Uint8Array =>
  (pieces.length === 1 && pieces[0]) || Buffer.concat(pieces);

function* inChunks(pieces: readonly Uint8Array[]): Generator<Uint8Array> {
  let [from, bytes] = [0, 0];
  for (const [index, piece] of pieces.entries()) {
    bytes += piece.length;
    if (bytes < CHUNK_BYTES && index < pieces.length - 1) continue;
    yield joined(pieces.slice(from, index + 1));
    [from, bytes] = [index + 1, 0];
  }
}

/** Resolves when `response` takes more, or never will. */
export function drained(response: Writable): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      response.off('drain', done);
      response.off('close', done);
      resolve();
    };
    response.on('drain', done);
    response.on('close', done);
  });
}

function sendWhole(response: ServerResponse, code: number, headers: OutgoingHttpHeaders, body: Uint8Array): void {
  if (!(response instanceof Http2ServerResponse)) return void response.writeHead(code, headers).end(body);
  // Through `response`, Node would hold the stream open for trailers, and end it a turn later in a packet of its own.
  const { stream } = response;
  if (stream.destroyed || stream.closed) return;
  stream.respond({ ...headers, ':status': code });
  // Node has already ended a reply that may have no body, as that to a HEAD.
  if (!stream.writableEnded) stream.end(body);
}

export function sendReply(
  { incoming, response }: HttpExchange,
  request: ApiRequest | undefined,
  reply: HttpReply,
): void {
  const { code = 200, body } = reply;
  const pieces = typeof body === 'string' ? [Buffer.from(body)] : Buffer.isBuffer(body) ? [body] : body;
  const bytes = pieces.reduce((sum, piece) => sum + piece.length, 0);
  const gzip = bytes >= GZIP_FROM_BYTES && /\bgzip\b/.test(incoming.headers['accept-encoding'] ?? '');
  const headers = Object.assign(headersFor(request, reply.contentType), reply.headers);
  if (gzip) Object.assign(headers, { 'content-encoding': 'gzip', vary: 'Accept-Encoding' });
  else headers['content-length'] = bytes;
  if (!gzip && bytes <= CHUNK_BYTES) return sendWhole(response, code, headers, joined(pieces));

  response.writeHead(code, headers);
  const source = Readable.from(inChunks(pieces), { highWaterMark: 1 });
  const sent = gzip
    ? pipeline(source, createGzip({ level: constants.Z_BEST_SPEED, chunkSize: CHUNK_BYTES }), response)
    : pipeline(source, response);
  // The client has left.
  sent.catch(() => {});
}
