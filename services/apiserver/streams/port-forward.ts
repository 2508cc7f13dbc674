import { setMaxListeners } from 'node:events';
import type { Duplex } from 'node:stream';
import { finished } from 'node:stream/promises';
import { badRequest } from '#api/errors';
import type { Pod } from '#api/types';
import { messageOf } from '#process/errors';
import { SpdySession } from '#rpc/spdy/session';
import type { ConnectSubresource } from '../registry/definition.ts';
import { nodeNameOf } from './kubelets.ts';
import { connectToPod } from './pod-connections.ts';
import { acceptSpdy, acceptWebSocket, channelsOf, negotiate, type Offer } from './upgrades.ts';

/** kubectl's: SPDY inside a WebSocket. */
const TUNNEL = 'SPDY/3.1+portforward.k8s.io';
const PROTOCOLS = {
  websocket: [TUNNEL, 'v4.channel.k8s.io', 'v4.base64.channel.k8s.io', ''],
  spdy: ['portforward.k8s.io'],
};
/** Each takes two of a WebSocket's channels. */
const MAX_PORTS = 32;

type Connect = (port: number) => Promise<Duplex>;

const isPort = (port: number): boolean => Number.isInteger(port) && port > 0 && port < 65_536;

const portsOf = (options: URLSearchParams): number[] =>
  options.getAll('ports').flatMap((list) => list.split(',').map(Number));

/** Carries one connection until the pod's side ends it or the client has gone. */
async function forward(connect: Connect, port: number, data: Duplex, errors: Duplex, gone: AbortSignal): Promise<void> {
  errors.resume();
  let connection: Duplex | undefined;
  const hangUp = (): void => void connection?.destroy();
  let wasReset = false;
  data.on('reset', () => {
    wasReset = true;
    hangUp();
  });
  gone.addEventListener('abort', hangUp);
  try {
    if (!isPort(port)) throw new Error('it is not a port number');
    connection = await connect(port);
    if (gone.aborted || wasReset) hangUp();
    data.pipe(connection).pipe(data, { end: false });
    await finished(connection, { writable: false });
  } catch (error) {
    if (!wasReset) errors.write(`error forwarding port ${port}: ${messageOf(error)}`);
  }
  gone.removeEventListener('abort', hangUp);
  hangUp();
  await Promise.allSettled(
    [data, errors].map((stream) => finished(stream.unpipe().resume().end(), { readable: false })),
  );
  for (const stream of [data, errors]) stream.destroy();
}

/** The client opens an error stream and a data stream for each connection, and pairs them by a request id. */
async function overSpdy(socket: Duplex, connect: Connect): Promise<void> {
  const gone = new AbortController();
  setMaxListeners(0, gone.signal);
  const waiting = new Map<string | undefined, Duplex>();
  const session = new SpdySession(socket, (stream, headers) => {
    const id = headers.get('requestid');
    const partner = waiting.get(id);
    if (partner === undefined) return void waiting.set(id, stream);
    waiting.delete(id);
    const [data, errors] = headers.get('streamtype') === 'data' ? [stream, partner] : [partner, stream];
    void forward(connect, Number(headers.get('port')), data, errors, gone.signal);
  });
  await session.closed;
  gone.abort();
}

/** One connection for each port in the query. Its two channels each begin with the port's number. */
async function overChannels(offer: Offer, ports: number[], connect: Connect): Promise<void> {
  if (ports.length === 0 || ports.length > MAX_PORTS || !ports.every(isPort)) {
    throw badRequest(`ports must list 1 to ${MAX_PORTS} port numbers`);
  }
  const webSocket = await acceptWebSocket(offer);
  if (webSocket === undefined) return;
  const gone = new AbortController();
  setMaxListeners(0, gone.signal);
  webSocket.on('close', () => gone.abort());
  const channels = channelsOf(webSocket, offer.protocol, 2 * ports.length);
  await Promise.all(
    ports.map(async (port, index) => {
      const [data, errors] = channels.slice(2 * index);
      if (!data || !errors) return;
      for (const channel of [data, errors]) channel.write(Buffer.of(port & 255, port >> 8));
      await forward(connect, port, data, errors, gone.signal);
    }),
  );
  webSocket.close(1000);
}

export const portforward: ConnectSubresource<Pod> = {
  type: 'connect',
  optionsKind: 'PodPortForwardOptions',
  verbs: ['create', 'get'],
  options: ({ options }) => ({ ports: portsOf(options) }),
  async serve(pod, { api, request }, http) {
    nodeNameOf(pod);
    const connect: Connect = (port) => connectToPod(api, pod, port, true);
    const offer = negotiate(http, PROTOCOLS);
    if (offer.transport === 'spdy') return overSpdy(acceptSpdy(offer), connect);
    if (offer.protocol !== TUNNEL) return overChannels(offer, portsOf(request.options), connect);
    const [{ createWebSocketStream }, webSocket] = await Promise.all([import('ws'), acceptWebSocket(offer)]);
    if (webSocket) await overSpdy(createWebSocketStream(webSocket), connect);
  },
};
