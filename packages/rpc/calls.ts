import {
  type CallOptions,
  type Client,
  type ClientDuplexStream,
  type ClientReadableStream,
  Metadata,
} from '@grpc/grpc-js';
import type { Method } from './service.ts';

export function callUnary<Request, Reply>(
  channel: Client,
  { path, requestSerialize, responseDeserialize }: Method<Request, unknown, never, Reply>,
  request: Request,
  options: CallOptions = {},
): Promise<Reply> {
  return new Promise((resolve, reject) => {
    channel.makeUnaryRequest(path, requestSerialize, responseDeserialize, request, options, (error, reply) =>
      error ? reject(error) : resolve(reply as Reply),
    );
  });
}

export function openServerStream<Request, Reply>(
  channel: Client,
  { path, requestSerialize, responseDeserialize }: Method<Request, unknown, never, Reply>,
  request: Request,
): ClientReadableStream<Reply> {
  return channel.makeServerStreamRequest(path, requestSerialize, responseDeserialize, request, new Metadata());
}

export function openTwoWayStream<Request, Reply>(
  channel: Client,
  { path, requestSerialize, responseDeserialize }: Method<Request, unknown, never, Reply>,
): ClientDuplexStream<Request, Reply> {
  return channel.makeBidiStreamRequest(path, requestSerialize, responseDeserialize, new Metadata());
}
