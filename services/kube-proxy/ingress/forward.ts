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

async function connectFor({ url = '', headers, socket }: IncomingMessage, gateway: Gateway): Promise<Socket | number> {
  const [path = ''] = url.split('?');
  if (!path.startsWith('/') || climbs(path)) return 400;
  const balancer = gateway.route((headers.host ?? '').toLowerCase().replace(/\.?(:\d+)?$/, ''), path);
  if (typeof balancer === 'number') return balancer;
  const { remoteAddress } = socket;
  return (remoteAddress && (await dial(balancer, remoteAddress, gateway.clock))) || 503;
}

async function forwardRequest(request: IncomingMessage, response: ServerResponse, gateway: Gateway): Promise<void> {
  function fail(status: number): void {
    if (response.headersSent) response.destroy();
    else response.writeHead(status, { 'content-type': 'text/plain' }).end(`${status} ${STATUS_CODES[status]}\n`);
  }
  const backend = await connectFor(request, gateway);
  if (typeof backend === 'number') return fail(backend);
  if (request.socket.destroyed) return void backend.destroy();
  response.on('close', () => backend.destroy());
  const headers = [...headersForBackend(request), 'Connection', 'close'];
  const outgoing = sendRequest({ method: request.method, path: request.url, headers, createConnection: () => backend });
  outgoing.on('error', () => fail(502));
  outgoing.on('response', (reply) => {
    const { statusCode = 0 } = reply;
    // `writeHead` throws on a status that the parser lets through.
    if (statusCode < 200) return fail(502);
    response.writeHead(statusCode, headersWithout(reply, [...HOP_BY_HOP, 'transfer-encoding']));
    pipeline(reply, response, () => {});
  });
  request.pipe(outgoing);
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
  const { 'content-length': length = '0', 'transfer-encoding': encoding, upgrade = '' } = request.headers;
  const backend = length !== '0' || encoding ? 400 : await connectFor(request, gateway);
  if (typeof backend === 'number') return fail(backend);
  if (client.destroyed) return void backend.destroy();
  client.on('close', () => backend.destroySoon());
  const headers = [...headersForBackend(request), 'Connection', 'Upgrade', 'Upgrade', upgrade];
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
  server.on('request', (request, response) => guard(forwardRequest(request, response, gateway), response));
  return server.on('upgrade', (request, client, early) => {
    if (request.headers.upgrade?.toLowerCase() === 'websocket')
      guard(forwardWebSocket(request, early, gateway), client);
    else declineUpgrade(server, request, early);
  });
}
