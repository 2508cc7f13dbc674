import { status, type StatusObject } from '@grpc/grpc-js';
import type { Writable } from 'node:stream';
import { ApiError, internalError } from '#api/errors';
import type { Status } from '#api/types';
import { messageOf } from '#process/errors';
import { pinnace } from '#rpc/generated/kubelet';
import { defineMethod } from './service.ts';

/** The only user that kubelets serve. */
export const APISERVER_USER = 'system:apiserver';

/** Each stream's first reply is empty. It tells the apiserver that it can answer its own client with a success. */
export const kubeletService = {
  logs: defineMethod('/pinnace.Kubelet/Logs', 'server-stream', pinnace.LogRequest, pinnace.Chunk),
  terminal: defineMethod('/pinnace.Kubelet/Terminal', 'two-way', pinnace.TerminalInput, pinnace.TerminalOutput),
  connect: defineMethod('/pinnace.Kubelet/Connect', 'two-way', pinnace.ConnectInput, pinnace.Chunk),
  query: defineMethod('/pinnace.Kubelet/Query', 'unary', pinnace.QueryRequest, pinnace.QueryReply),
};

/** A kubelet's refusal crosses as a Status inside this code, which grpc-js never gives by itself. */
const REFUSED = status.FAILED_PRECONDITION;

export function toRefusal(error: unknown): Pick<StatusObject, 'code' | 'details'> {
  const refusal = error instanceof ApiError ? error : internalError(messageOf(error));
  return { code: REFUSED, details: JSON.stringify(refusal.toStatus()) };
}

export function fromRefusal(error: unknown): ApiError | undefined {
  const { code, details = '' } = error as Partial<StatusObject>;
  return code === REFUSED ? ApiError.fromStatus(JSON.parse(details) as Status) : undefined;
}

/** Writes, and resolves once the stream will take more or has closed. Awaiting it carries back-pressure. */
export async function send<T>(stream: Writable & { write(message: T): boolean }, message: T): Promise<void> {
  if (!stream.writable || stream.write(message)) return;
  await new Promise<void>((resolve) => {
    const done = (): void => {
      stream.off('drain', done).off('close', done);
      resolve();
    };
    stream.on('drain', done).on('close', done);
  });
}
