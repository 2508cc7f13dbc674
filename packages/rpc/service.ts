import type { MethodDefinition } from '@grpc/grpc-js';

/** What a generated message class offers. */
export interface Codec<Sent, Received> {
  encode(message: Sent): { finish(withoutCopy: boolean): Uint8Array };
  decode(bytes: Uint8Array): Received;
}

/** The same memory as a Buffer, without a copy. */
export const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);

export type Streaming = 'unary' | 'server-stream' | 'two-way';

/** A method as grpc-js wants it. A sender leaves fields out, and a receiver finds their zero values. */
export type Method<RequestSent, RequestReceived, ReplySent, ReplyReceived> = Pick<
  MethodDefinition<unknown, unknown>,
  'path' | 'requestStream' | 'responseStream'
> & {
  readonly requestSerialize: (request: RequestSent) => Buffer;
  readonly requestDeserialize: (bytes: Buffer) => RequestReceived;
  readonly responseSerialize: (reply: ReplySent) => Buffer;
  readonly responseDeserialize: (bytes: Buffer) => ReplyReceived;
};

/** `path` is `/PACKAGE.SERVICE/METHOD`. */
export function defineMethod<RequestSent, RequestReceived, ReplySent, ReplyReceived>(
  path: string,
  streaming: Streaming,
  request: Codec<RequestSent, RequestReceived>,
  reply: Codec<ReplySent, ReplyReceived>,
): Method<RequestSent, RequestReceived, ReplySent, ReplyReceived> {
  return {
    path,
    requestStream: streaming === 'two-way',
    responseStream: streaming !== 'unary',
    requestSerialize: (message) => asBuffer(request.encode(message).finish(true)),
    requestDeserialize: (bytes) => request.decode(bytes),
    responseSerialize: (message) => asBuffer(reply.encode(message).finish(true)),
    responseDeserialize: (bytes) => reply.decode(bytes),
  };
}
