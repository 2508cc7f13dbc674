// The two ways in which clients turn a request into many streams: SPDY, and numbered channels on a WebSocket.
import type { IncomingMessage } from 'node:http';
import { Duplex } from 'node:stream';
import type { ServerOptions, WebSocket } from 'ws';
import { badRequest } from '#api/errors';
import type { HttpExchange } from '../rest/exchange.ts';

const MAX_MESSAGE_BYTES = 16 * 2 ** 20;
/** A client may take long to read what is already on its way. Hanging up on it would lose that. */
const CLOSE_LIMIT_MS = 3_600_000;
const CLOSE_CHANNEL = 255;

export interface Offer {
  readonly transport: 'websocket' | 'spdy';
  /** Empty if the client named none. */
  readonly protocol: string;
  readonly upgrade: NonNullable<HttpExchange['upgrade']>;
  readonly incoming: IncomingMessage;
}

/** The first protocol that the client offers and that is `supported` on its transport. */
export function negotiate({ incoming, upgrade }: HttpExchange, supported: Record<Offer['transport'], string[]>): Offer {
  const asked = incoming.headers.upgrade?.toLowerCase();
  if (!upgrade || (asked !== 'websocket' && asked !== 'spdy/3.1')) throw badRequest('Upgrade request required');
  const transport = asked === 'websocket' ? 'websocket' : 'spdy';
  const header = incoming.headers[transport === 'spdy' ? 'x-stream-protocol-version' : 'sec-websocket-protocol'] ?? '';
  const protocol = String(header)
    .split(/\s*,\s*/)
    .find((offered) => supported[transport].includes(offered));
  if (protocol === undefined)
    throw badRequest(`unable to upgrade: the protocols served are ${supported[transport].join(', ')}`);
  return { transport, protocol, upgrade, incoming };
}

export function acceptSpdy({ upgrade, protocol }: Offer): Duplex {
  const { socket, head } = upgrade();
  socket.write(
    `HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\nX-Stream-Protocol-Version: ${protocol}\r\n\r\n`,
  );
  socket.unshift(head);
  return socket;
}

/** Resolves to nothing if the handshake fails, which the client has then been told. */
export async function acceptWebSocket({ upgrade, protocol, incoming }: Offer): Promise<WebSocket | undefined> {
  const { WebSocketServer } = await import('ws');
  const options = {
    noServer: true,
    clientTracking: false,
    maxPayload: MAX_MESSAGE_BYTES,
    closeTimeout: CLOSE_LIMIT_MS,
  };
  const server = new WebSocketServer(options as ServerOptions);
  // `ws` takes the slash in `SPDY/3.1+portforward.k8s.io` for a syntax error, so it never sees this header.
  delete incoming.headers['sec-websocket-protocol'];
  server.on('headers', (headers) => protocol && headers.push(`Sec-WebSocket-Protocol: ${protocol}`));
  const { socket, head } = upgrade();
  let accepted: WebSocket | undefined;
  server.handleUpgrade(incoming, socket, head, (webSocket) => (accepted = webSocket.on('error', () => {})));
  return accepted;
}

/** A message begins with its channel's number: one byte, or one digit in front of base64. */
export function channelsOf(webSocket: WebSocket, protocol: string, count: number): Duplex[] {
  const isBase64 = protocol.includes('base64');
  const encode = (channel: number, data: Buffer): Buffer | string =>
    isBase64 ? String.fromCharCode(48 + channel) + data.toString('base64') : Buffer.concat([Buffer.of(channel), data]);
  const open = new Set<number>();
  const channels = Array.from({ length: count }, (_, channel) => {
    open.add(channel);
    return new Duplex({
      read: () => webSocket.resume(),
      write: (data: Buffer, _encoding, done) => webSocket.send(encode(channel, data), () => done()),
    }).on('close', () => {
      open.delete(channel);
      webSocket.resume();
    });
  });
  const endInput = (channel: number): void => {
    if (open.delete(channel)) channels[channel]?.push(null);
  };
  webSocket.on('message', (message: Buffer) => {
    const [first = 0, second = 0] = message;
    if (first === CLOSE_CHANNEL && protocol === 'v5.channel.k8s.io') return endInput(second);
    const channel = isBase64 ? first - 48 : first;
    const data = isBase64 ? Buffer.from(message.toString('latin1', 1), 'base64') : message.subarray(1);
    if (open.has(channel) && data.length > 0 && !channels[channel]?.push(data)) webSocket.pause();
  });
  webSocket.on('close', () => [...open].forEach(endInput));
  return channels;
}
