// The server's side of a streaming call.
import type { ServerDuplexStream } from '@grpc/grpc-js';
import { type EventEmitter, on } from 'node:events';
import { toRefusal } from '#rpc/kubelet-service';

const MAX_UNREAD_MESSAGES = 16;

export type StreamingCall = EventEmitter & { end(): void };

/** `signal` aborts when the call is over, whichever side ended it. */
export function streaming<Call extends StreamingCall>(
  serve: (call: Call, signal: AbortSignal) => Promise<void>,
): (call: Call) => void {
  async function handle(call: Call): Promise<void> {
    const over = new AbortController();
    call.on('cancelled', () => over.abort());
    try {
      await serve(call, over.signal);
      call.end();
    } catch (error) {
      call.emit('error', toRefusal(error));
    }
    over.abort();
  }
  return (call) => void handle(call);
}

/** Leaves the stream open, unlike a loop that ends early. */
export async function firstMessage<T>(call: ServerDuplexStream<T, unknown>): Promise<T | undefined> {
  for await (const message of call.iterator({ destroyOnReturn: false })) return message as T;
  return undefined;
}

/**
 * The stream's own iterator would destroy it at the event that refuses the call. If a reply was still being written
 * then, the refusal behind it would never be sent, and the caller would wait for ever.
 */
export async function* laterMessages<T>(call: ServerDuplexStream<T, unknown>): AsyncGenerator<T> {
  if (!call.readable) return;
  const events = on(call, 'data', { close: ['end', 'close'], highWaterMark: MAX_UNREAD_MESSAGES });
  for await (const [message] of events) yield message as T;
}
