import type { Client as Channel, ClientDuplexStream, ClientReadableStream } from '@grpc/grpc-js';
import { type ApiError, unknownOutcome } from '#api/errors';
import { deferred, type Deferred } from '#process/deferred';
import { apiService } from '#rpc/api-service';
import { openServerStream, openTwoWayStream } from '#rpc/calls';
import { FrameWriter } from '#rpc/frame-writer';
import type { pinnace } from '#rpc/generated/api';

export type Call = pinnace.Call.$Properties;
export type Reply = pinnace.Reply;
export type WatchStream = ClientReadableStream<pinnace.WatchFrame>;

/** The calls and watches that share one connection to one apiserver. They all end together. */
export class Session {
  readonly #channel: Channel;
  readonly #onEnd: () => void;
  readonly #calls: ClientDuplexStream<pinnace.CallFrame.$Properties, pinnace.ReplyFrame>;
  readonly #frames = new FrameWriter<Call>((calls) => this.#failure ?? this.#calls.write({ calls }));
  readonly #awaited = new Map<number, Deferred<Reply>>();
  readonly #watches = new Set<WatchStream>();
  #lastId = 0;
  #failure: ApiError | undefined;

  constructor(channel: Channel, onEnd: () => void) {
    this.#channel = channel;
    this.#onEnd = onEnd;
    this.#calls = openTwoWayStream(channel, apiService.calls);
    this.#calls.on('error', (error) => this.end(error.message));
    this.#calls.on('end', () => this.end('the apiserver closed the connection'));
    this.#calls.on('data', ({ replies }: { replies: Reply[] }) => {
      for (const reply of replies) {
        this.#awaited.get(reply.id)?.resolve(reply);
        this.#awaited.delete(reply.id);
      }
    });
  }

  call(call: Call): Promise<Reply> {
    if (this.#failure) return Promise.reject(this.#failure);
    const id = (this.#lastId = (this.#lastId + 1) >>> 0);
    const reply = deferred<Reply>();
    this.#awaited.set(id, reply);
    this.#frames.push({ ...call, id }, call.body?.length ?? 0);
    return reply.promise;
  }

  watch(call: Call): WatchStream {
    if (this.#failure) throw this.#failure;
    const stream = openServerStream(this.#channel, apiService.watch, call);
    this.#watches.add(stream);
    // A cancelled stream reports an error even when nobody reads it any more.
    stream.on('error', () => {}).on('status', () => this.#watches.delete(stream));
    return stream;
  }

  end(why: string): void {
    if (this.#failure) return;
    this.#failure = unknownOutcome(why);
    for (const reply of this.#awaited.values()) reply.reject(this.#failure);
    for (const stream of [this.#calls, ...this.#watches]) stream.cancel();
    this.#channel.close();
    this.#onEnd();
  }
}
