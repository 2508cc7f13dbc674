// The client's end of an exec or an attach, the same whichever transport it came by.
import type { Duplex } from 'node:stream';
import { finished } from 'node:stream/promises';
import { deferred } from '#process/deferred';
import { SpdySession } from '#rpc/spdy/session';
import { acceptSpdy, acceptWebSocket, channelsOf, type Offer } from './upgrades.ts';

/** In the order of a WebSocket's channels. */
const STREAM_NAMES = ['stdin', 'stdout', 'stderr', 'error', 'resize'] as const;

export type StreamName = (typeof STREAM_NAMES)[number];

export const TERMINAL_PROTOCOLS = {
  websocket: [
    'v5.channel.k8s.io',
    'v4.channel.k8s.io',
    'v4.base64.channel.k8s.io',
    'channel.k8s.io',
    'base64.channel.k8s.io',
    '',
  ],
  spdy: ['v4.channel.k8s.io', 'v3.channel.k8s.io'],
};

export interface TerminalClient {
  readonly streams: Partial<Record<StreamName, Duplex>>;
  /** Resolves when the client has gone. */
  readonly closed: Promise<unknown>;
  /** Says that nothing more comes. The client hangs up when it has read everything. */
  finish(): Promise<void>;
}

async function flush(streams: TerminalClient['streams']): Promise<void> {
  // Input that nobody reads any more would keep the client's goodbye from being seen.
  await Promise.allSettled(
    Object.values(streams).map((stream) => finished(stream.end().resume(), { readable: false })),
  );
}

async function overWebSocket(offer: Offer, wanted: StreamName[]): Promise<TerminalClient | undefined> {
  const webSocket = await acceptWebSocket(offer);
  if (webSocket === undefined) return undefined;
  const channels = channelsOf(webSocket, offer.protocol, STREAM_NAMES.length);
  const streams: TerminalClient['streams'] = {};
  for (const [index, name] of STREAM_NAMES.entries()) {
    if (wanted.includes(name)) streams[name] = channels[index];
    if (!wanted.includes(name) || (name !== 'stdin' && name !== 'resize')) channels[index]?.resume();
  }
  // Clients wait for a first, empty message.
  (streams.stdout ?? streams.stderr ?? streams.error)?.write(Buffer.alloc(0));
  return {
    streams,
    closed: new Promise((resolve) => webSocket.on('close', resolve)),
    finish: () => flush(streams).then(() => webSocket.close(1000)),
  };
}

async function overSpdy(offer: Offer, wanted: StreamName[]): Promise<TerminalClient> {
  const socket = acceptSpdy(offer);
  const streams: TerminalClient['streams'] = {};
  const complete = deferred();
  const { closed } = new SpdySession(socket, (stream, headers) => {
    const name = wanted.find((candidate) => candidate === headers.get('streamtype') && !streams[candidate]);
    if (name === undefined) return void stream.destroy();
    streams[name] = stream;
    if (wanted.every((candidate) => streams[candidate])) complete.resolve();
  });
  await Promise.race([complete.promise, closed]);
  return { streams, closed, finish: () => flush(streams).then(() => void socket.end()) };
}

export const acceptTerminal = (offer: Offer, wanted: StreamName[]): Promise<TerminalClient | undefined> =>
  offer.transport === 'websocket' ? overWebSocket(offer, wanted) : overSpdy(offer, wanted);
