/*
 * The part of SPDY/3.1 that kubectl and containerd speak for exec, attach and port-forward: many streams on one
 * connection. Neither sends window updates, so the only flow control is the connection's own.
 */
import { Duplex } from 'node:stream';
import { type Deferred, deferred } from '#process/deferred';
import { HeaderCodec, type SpdyHeaders, uint32 } from './headers.ts';

const HEADER_BYTES = 8;
/** The control bit and the version. */
const CONTROL = 0x8003;
const FRAME = { synStream: 1, synReply: 2, reset: 3, ping: 6, goAway: 7, headers: 8 } as const;
const FIN = 1;
const CANCEL = 5;
const MAX_STREAMS = 2000;
const MAX_DATA_BYTES = 2 ** 20;
const STREAM_BUFFER_BYTES = 256 * 1024;

/** `first` is a control frame's version and type, or a data frame's stream. */
function frame(first: number, flags: number, ...parts: Buffer[]): Buffer {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  return Buffer.concat([uint32(first), uint32(flags * 2 ** 24 + length), ...parts]);
}

const control = (type: number, ...parts: Buffer[]): Buffer => frame(CONTROL * 2 ** 16 + type, 0, ...parts);

interface Channel {
  readonly stream: Duplex;
  readonly accepted: Deferred<void>;
  /** Set while the reader is behind. */
  wantsMore?: Deferred<void>;
  hasEnded: boolean;
}

export class SpdySession {
  /** Resolves when the peer has gone. What its streams had received can still be read. */
  readonly closed: Promise<void>;
  readonly #socket: Duplex;
  readonly #onStream: ((stream: Duplex, headers: SpdyHeaders) => void) | undefined;
  readonly #codec = new HeaderCodec();
  readonly #channels = new Map<number, Channel>();
  #nextId = 1;
  #lastOpening: Promise<unknown> = Promise.resolve();

  /** A server passes `onStream`, and a client calls `open`. */
  constructor(socket: Duplex, onStream?: (stream: Duplex, headers: SpdyHeaders) => void) {
    this.#socket = socket;
    this.#onStream = onStream;
    socket.on('error', () => {}).on('close', () => this.#channels.forEach(({ wantsMore }) => wantsMore?.resolve()));
    this.closed = this.#readFrames()
      .catch(() => {})
      .then(() => {
        for (const channel of this.#channels.values()) this.#endInput(channel);
        this.#codec.close();
        socket.destroy();
      });
  }

  /** Resolves when the peer has accepted the stream. It would drop what is sent before that. */
  async open(headers: Record<string, string>): Promise<Duplex> {
    const id = this.#nextId;
    this.#nextId += 2;
    const { stream, accepted } = this.#addChannel(id);
    const sent = this.#lastOpening.then(async () => {
      const block = await this.#codec.encode(new Map(Object.entries(headers)));
      this.#socket.write(control(FRAME.synStream, uint32(id), Buffer.alloc(6), block));
    });
    this.#lastOpening = sent;
    await sent;
    await Promise.race([accepted.promise, this.closed]);
    return stream;
  }

  #addChannel(id: number): Channel {
    if (this.#channels.size >= MAX_STREAMS || this.#channels.has(id)) throw new Error('too many SPDY streams');
    const socket = this.#socket;
    const stream = new Duplex({
      readableHighWaterMark: STREAM_BUFFER_BYTES,
      read: () => channel.wantsMore?.resolve(),
      write(data: Buffer, _encoding, done) {
        let at = 0;
        for (; data.length - at > MAX_DATA_BYTES; at += MAX_DATA_BYTES) {
          socket.write(frame(id, 0, data.subarray(at, at + MAX_DATA_BYTES)));
        }
        socket.write(frame(id, 0, data.subarray(at)), () => done());
      },
      final: (done) => void socket.write(frame(id, FIN), () => done()),
      destroy: (error, done) => {
        // A peer that has said all may have hung up, and a failed write would cost us what is still unread.
        if (!channel.hasEnded && socket.writable) socket.write(control(FRAME.reset, uint32(id), uint32(CANCEL)));
        this.#channels.delete(id);
        channel.wantsMore?.resolve();
        done(error);
      },
    });
    const channel: Channel = { stream, accepted: deferred(), hasEnded: false };
    this.#channels.set(id, channel);
    return channel;
  }

  #endInput(channel: Channel | undefined): void {
    if (channel === undefined || channel.hasEnded) return;
    channel.hasEnded = true;
    channel.accepted.resolve();
    channel.stream.push(null);
  }

  async #readFrames(): Promise<void> {
    let pending: Buffer = Buffer.alloc(0);
    for await (const piece of this.#socket as AsyncIterable<Buffer>) {
      pending = pending.length > 0 ? Buffer.concat([pending, piece]) : piece;
      while (pending.length >= HEADER_BYTES) {
        const end = HEADER_BYTES + pending.readUIntBE(5, 3);
        if (pending.length < end) break;
        const [flags, body] = [pending.readUInt8(4), pending.subarray(HEADER_BYTES, end)];
        if (pending.readUInt16BE(0) === CONTROL) await this.#onControl(pending.readUInt16BE(2), flags, body);
        else await this.#onData(pending.readUInt32BE(0), flags, body);
        pending = pending.subarray(end);
      }
    }
  }

  async #onData(id: number, flags: number, data: Buffer): Promise<void> {
    const channel = this.#channels.get(id);
    if (channel === undefined || channel.hasEnded) return;
    channel.wantsMore = deferred();
    const hasRoom = data.length === 0 || channel.stream.push(data);
    if (flags & FIN) this.#endInput(channel);
    else if (!hasRoom && !this.#socket.destroyed) await channel.wantsMore.promise;
  }

  async #onControl(type: number, flags: number, body: Buffer): Promise<void> {
    const id = body.readUInt32BE(0);
    // A peer that does not read gets no more pings queued for it.
    if (type === FRAME.ping && this.#socket.writable && !this.#socket.writableNeedDrain)
      this.#socket.write(control(FRAME.ping, body));
    if (type === FRAME.goAway) this.#socket.end();
    // What arrived before a reset still counts: Go's servers end every stream with one.
    if (type === FRAME.reset) this.#onReset(this.#channels.get(id));
    if (type === FRAME.synReply || type === FRAME.headers) {
      await this.#codec.decode(body.subarray(4));
      this.#channels.get(id)?.accepted.resolve();
    }
    if (type === FRAME.synStream && this.#onStream) {
      const headers = await this.#codec.decode(body.subarray(10));
      const channel = this.#addChannel(id);
      this.#socket.write(control(FRAME.synReply, uint32(id), await this.#codec.encode(new Map())));
      if (flags & FIN) this.#endInput(channel);
      this.#onStream(channel.stream, headers);
    }
  }

  #onReset(channel: Channel | undefined): void {
    this.#endInput(channel);
    channel?.stream.emit('reset');
  }
}
