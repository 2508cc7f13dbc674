import {
  createServer as createHttpServer,
  type IncomingMessage,
  type Server as HttpServer,
  ServerResponse,
} from 'node:http';
import { createServer as createHttp2Server } from 'node:http2';
import type { Socket } from 'node:net';
import { createServer as createTlsServer, type Server, type TLSSocket } from 'node:tls';
import type { Reloadable } from '#process/reloads';
import type { TlsIdentity } from '#rpc/identity';
import type { Credentials } from '../request.ts';
import type { RestHandler } from './handler.ts';

const MAX_HEADER_BYTES = 2 ** 20;
const MAX_STREAMS_PER_CONNECTION = 1000;
const IDLE_CONNECTION_MS = 90_000;
const HANDSHAKE_TIMEOUT_MS = 10_000;
/** Finds the peers of watches that have vanished without a word. */
const TCP_KEEPALIVE_MS = 30_000;

/** HTTP/1.1, with the upgrades that exec and port-forward need. */
export function createHttp1Server(
  handle: RestHandler,
  credentialsOf: (incoming: IncomingMessage) => Credentials,
): HttpServer {
  const server = createHttpServer({ maxHeaderSize: MAX_HEADER_BYTES, keepAliveTimeout: IDLE_CONNECTION_MS });
  server.on('request', (incoming, response) => void handle({ incoming, response }, credentialsOf(incoming)));
  server.on('upgrade', (incoming: IncomingMessage, socket: Socket, head: Buffer) => {
    // Node leaves an upgrading socket without a response or an error handler, yet the request may be refused.
    const response = new ServerResponse(incoming);
    response.shouldKeepAlive = false;
    response.assignSocket(socket);
    response.on('finish', () => socket.destroySoon());
    socket.on('error', () => socket.destroy());
    const upgrade = (): { socket: Socket; head: Buffer } => {
      response.detachSocket(socket);
      return { socket, head };
    };
    void handle({ incoming, response, upgrade }, credentialsOf(incoming));
  });
  return server;
}

function verifiedCertificate(socket: TLSSocket): Credentials['certificate'] {
  const shown = socket.getPeerX509Certificate();
  return shown && (socket.authorized ? shown : 'untrusted');
}

/** TLS in front of HTTP/1.1 and HTTP/2. A client certificate is asked for, and it is for authentication to require one. */
export function createRestServer(identity: Reloadable<TlsIdentity>, handle: RestHandler): Server {
  const certificates = new WeakMap<object, Credentials['certificate']>();
  const http1 = createHttp1Server(handle, ({ socket, headers }) => ({
    certificate: certificates.get(socket),
    headers,
  }));

  const http2 = createHttp2Server({
    settings: {
      maxConcurrentStreams: MAX_STREAMS_PER_CONNECTION,
      maxHeaderListSize: MAX_HEADER_BYTES,
      initialWindowSize: 2 ** 20,
    },
    maxSessionMemory: 256,
  });
  http2.on('session', (session) => {
    session.setLocalWindowSize(4 * 2 ** 20);
    certificates.set(session, verifiedCertificate(session.socket as TLSSocket));
  });
  http2.on('request', (incoming, response) => {
    const { headers, stream } = incoming;
    const exchange = { incoming, response } as unknown as Parameters<RestHandler>[0];
    void handle(exchange, { certificate: stream.session && certificates.get(stream.session), headers });
  });

  const server = createTlsServer({
    ...identity.current,
    requestCert: true,
    rejectUnauthorized: false,
    ALPNProtocols: ['h2', 'http/1.1'],
    handshakeTimeout: HANDSHAKE_TIMEOUT_MS,
    noDelay: true,
    keepAlive: true,
    keepAliveInitialDelay: TCP_KEEPALIVE_MS,
  });
  identity.onChange((renewed) => server.setSecureContext(renewed));
  server.on('tlsClientError', (_, socket) => socket.destroy());
  server.on('secureConnection', (socket) => {
    if (socket.alpnProtocol === 'h2') return void http2.emit('connection', socket);
    certificates.set(socket, verifiedCertificate(socket));
    http1.emit('connection', socket);
  });
  // Node starts to enforce its limits on slow headers and bodies only when a server says that it listens.
  server.on('listening', () => http1.emit('listening'));
  return server;
}
