import {
  type IncomingMessage,
  request as sendRequest,
  type Server,
  type ServerResponse,
  STATUS_CODES,
} from 'node:http';
import type { Socket } from 'node:net';
import { pipeline } from 'node:stream';
import type { Clock } from '#process/clock';
import { messageOf } from '#process/errors';
import type { Logger } from '#process/log';
import { dial } from '../relay/dial.ts';
import { splice } from '../relay/tcp.ts';
import type { Balancer } from '../services/balancer.ts';
import { KeptConnections, watchForLoss } from './kept-connections.ts';

const SAFE_METHODS = ['GET', 'HEAD', 'OPTIONS'];
/** These describe one connection, and do not pass to the next. */
const HOP_BY_HOP = ['connection', 'keep-alive', 'proxy-connection', 'proxy-authorization', 'te', 'upgrade'];
/** A backend trusts these, so a client's own are dropped. */
const FORWARDING = ['forwarded', 'x-forwarded-for', 'x-forwarded-host', 'x-forwarded-proto', 'x-real-ip'];

export interface Gateway {
  readonly clock: Clock;
  readonly log: Logger;
  readonly halfCloseTimeoutMs: number;
  /** The balancer for a host and path, or the status that says why there is none. */
  readonly route: (host: string, path: string) => Balancer | 404 | 503;
}

/** Names and values in turn, as in `rawHeaders`. */
function headersWithout({ rawHeaders }: IncomingMessage, dropped: readonly string[]): string[] {
  return rawHeaders.filter((_, at) => !dropped.includes(rawHeaders[at - (at % 2)]?.toLowerCase() ?? ''));
}

function headOf(firstLine: string, headers: readonly string[]): Buffer {
  const lines = headers.map((text, at) => (at % 2 === 0 ? `${text}: ` : `${text}\r\n`));
  return Buffer.from(`${firstLine}\r\n${lines.join('')}\r\n`, 'latin1');
}

function headersForBackend(request: IncomingMessage): string[] {
  const { remoteAddress = '' } = request.socket;
  const forwarding = {
    'X-Forwarded-For': remoteAddress,
    'X-Real-Ip': remoteAddress,
    'X-Forwarded-Host': request.headers.host ?? '',
    'X-Forwarded-Proto': 'encrypted' in request.socket ? 'https' : 'http',
  };
  return [...headersWithout(request, [...HOP_BY_HOP, ...FORWARDING]), ...Object.entries(forwarding).flat()];
}

/** A backend may resolve `/public/../private` after the rule for `/public` has let it through. */
const climbs = (path: string): boolean => /(?:\/|%2f)(?:\.|%2e){2}(?:\/|%2f|$)/i.test(path);

function balancerFor({ url = '', headers }: IncomingMessage, gateway: Gateway): Balancer | number {
  const [path = ''] = url.split('?');
  if (!path.startsWith('/') || climbs(path)) return 400;
  return gateway.route((headers.host ?? '').toLowerCase().replace(/\.?(:\d+)?$/, ''), path);
}

const hasBody = ({ headers }: IncomingMessage): boolean =>
  (headers['content-length'] ?? '0') !== '0' || headers['transfer-encoding'] !== undefined;

/**
 * Only these share connections. A kept one may turn out to be dead, and the request must then be safe to repeat. And a
 * backend that overlooked a body would take it for the next client's request.
 */
const mayShare = (request: IncomingMessage): boolean =>
  SAFE_METHODS.includes(request.method ?? '') && !hasBody(request);

/** Resolves to the head of the reply, or to nothing if the connection ends without one. */
function ask(
  backend: Socket,
  request: IncomingMessage,
  response: ServerResponse,
  kept: KeptConnections,
): Promise<IncomingMessage | undefined> {
  const hangUp = (): void => void backend.destroy();
  response.on('close', hangUp);
  const isShared = mayShare(request);
  const headers = [...headersForBackend(request), 'Connection', isShared ? 'keep-alive' : 'close'];
  const outgoing = sendRequest({ method: request.method, path: request.url, headers, createConnection: () => backend });
  outgoing.shouldKeepAlive = isShared;
  if (isShared) {
    // Node says this once the whole reply is read, unless the backend wants the connection closed.
    backend.once('free', () => {
      response.off('close', hangUp);
      kept.keep(backend);
    });
    outgoing.end();
  } else request.pipe(outgoing);
  return new Promise((resolve) => {
    const giveUp = (): void => resolve(undefined);
    outgoing.on('response', resolve).on('error', giveUp).on('close', giveUp);
  });
}

/** The balancer chooses for every request, so a kept connection is no way around a policy or a backend's turn. */
async function replyTo(
  request: IncomingMessage,
  response: ServerResponse,
  gateway: Gateway,
  kept: KeptConnections,
): Promise<IncomingMessage | number> {
  const balancer = balancerFor(request, gateway);
  if (typeof balancer === 'number') return balancer;
  const client = request.socket.remoteAddress;
  if (client === undefined) return 503;
  let chosen = balancer.choose(client);
  const old = chosen && mayShare(request) && kept.take(chosen);
  if (chosen && old) {
    const backend = chosen;
    const stopWatching = watchForLoss(backend, gateway.clock, () => {
      balancer.failed(backend);
      balancer.count('missed', backend.address);
      chosen = undefined;
      old.destroy();
    });
    const reply = await ask(old, request, response, kept).finally(stopWatching);
    if (reply) balancer.count('served', backend.address);
    if (reply || request.socket.destroyed) return reply ?? 502;
  }
  const fresh = await dial(balancer, client, gateway.clock, { first: chosen });
  if (!fresh) return 503;
  if (request.socket.destroyed) {
    fresh.destroy();
    return 502;
  }
  return (await ask(fresh, request, response, kept)) ?? 502;
}

async function forwardRequest(
  request: IncomingMessage,
  response: ServerResponse,
  gateway: Gateway,
  kept: KeptConnections,
): Promise<void> {
  function fail(status: number): void {
    response.writeHead(status, { 'content-type': 'text/plain' }).end(`${status} ${STATUS_CODES[status]}\n`);
  }
  const reply = await replyTo(request, response, gateway, kept);
  if (typeof reply === 'number') return fail(reply);
  const { statusCode = 0 } = reply;
  // `writeHead` throws on a status that the parser lets through.
  if (statusCode < 200) return fail(502);
  response.writeHead(statusCode, headersWithout(reply, [...HOP_BY_HOP, 'transfer-encoding']));
  pipeline(reply, response, () => {});
}

/** The connection becomes a tunnel only once the backend agrees, or it would be a way past the rules. */
async function forwardWebSocket(request: IncomingMessage, early: Buffer, gateway: Gateway): Promise<void> {
  const client = request.socket.on('error', () => {});
  function writeHead(status: number, headers: readonly string[]): void {
    client.write(headOf(`HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ''}`, headers));
  }
  function fail(status: number): void {
    writeHead(status, ['Connection', 'close', 'Content-Length', '0']);
    client.destroySoon();
  }
  const balancer = hasBody(request) ? 400 : balancerFor(request, gateway);
  if (typeof balancer === 'number') return fail(balancer);
  const backend = client.remoteAddress && (await dial(balancer, client.remoteAddress, gateway.clock));
  if (!backend) return fail(503);
  if (client.destroyed) return void backend.destroy();
  client.on('close', () => backend.destroySoon());
  const headers = [...headersForBackend(request), 'Connection', 'Upgrade', 'Upgrade', request.headers.upgrade ?? ''];
  sendRequest({ method: request.method, path: request.url, headers, createConnection: () => backend })
    .on('error', () => fail(502))
    .on('response', (reply) => {
      writeHead(reply.statusCode ?? 502, [
        ...headersWithout(reply, [...HOP_BY_HOP, 'transfer-encoding']),
        'Connection',
        'close',
      ]);
      pipeline(reply, client, () => client.destroySoon());
    })
    .on('upgrade', (reply, _, earlyReply) => {
      writeHead(101, reply.rawHeaders);
      client.write(earlyReply);
      backend.write(early);
      splice(client, backend, gateway.halfCloseTimeoutMs);
    })
    .end();
}

/**
 * Some clients offer HTTP/2 with every request, and a tunnel for that would carry any path. Node has already let go of
 * the connection, so the request is put back without the offer and read again.
 */
function declineUpgrade(server: Server, request: IncomingMessage, early: Buffer): void {
  const { socket, method, url, httpVersion } = request;
  const head = headOf(`${method} ${url} HTTP/${httpVersion}`, headersWithout(request, ['upgrade']));
  socket.unshift(Buffer.concat([head, early]));
  server.emit('encrypted' in socket ? 'secureConnection' : 'connection', socket);
}

/** Has the server pass each request to the backend that the gateway names. */
export function forwardFrom(server: Server, gateway: Gateway): Server {
  function guard(work: Promise<void>, client: { destroy(): unknown }): void {
    work.catch((error: unknown) => {
      gateway.log.debug(`Ingress: ${messageOf(error)}`);
      client.destroy();
    });
  }
  const kept = new KeptConnections(gateway.clock);
  server.on('request', (request, response) => guard(forwardRequest(request, response, gateway, kept), response));
  return server.on('upgrade', (request, client, early) => {
    if (request.headers.upgrade?.toLowerCase() === 'websocket')
      guard(forwardWebSocket(request, early, gateway), client);
    else declineUpgrade(server, request, early);
  });
}
