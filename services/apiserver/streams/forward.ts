// Hands an HTTP exchange on to another server, and its reply back.
import { once } from 'node:events';
import type { ClientRequest, IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { unavailable } from '#api/errors';
import { messageOf } from '#process/errors';
import type { HttpExchange } from '../rest/exchange.ts';
import { isWholePage, leavesProxy, relink } from './links.ts';

/** These describe one connection, or are the caller's credentials, which a pod must not learn. */
const UNSHARED_HEADER =
  /^(:.*|connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|http2-settings|authorization|impersonate-.*|x-remote-.*)$/;
const TOKEN_PROTOCOL = /base64url\.bearer\.authorization\.k8s\.io\.[^,]*,?\s*/g;

function sharedHeaders(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  const shared = Object.fromEntries(Object.entries(headers).filter(([name]) => !UNSHARED_HEADER.test(name)));
  const protocols = headers['sec-websocket-protocol']?.replaceAll(TOKEN_PROTOCOL, '').replace(/,\s*$/, '');
  return protocols === undefined ? shared : { ...shared, 'sec-websocket-protocol': protocols };
}

function spliceUpgrade(
  reply: IncomingMessage,
  backend: Duplex,
  backendHead: Buffer,
  upgrade: NonNullable<HttpExchange['upgrade']>,
): void {
  const { socket, head } = upgrade();
  const lines = reply.rawHeaders.map((text, index) => (index % 2 === 0 ? `${text}: ` : `${text}\r\n`));
  socket.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`);
  socket.unshift(head);
  backend.unshift(backendHead);
  Promise.all([pipeline(socket, backend), pipeline(backend, socket)]).catch(() => {});
}

const hasBody = ({ incoming: { method, headers }, upgrade }: HttpExchange): boolean =>
  !upgrade && ((method !== 'GET' && method !== 'HEAD') || headers['content-length'] !== undefined);

/** The request's headers, as the other server may see them. */
export function forwardedHeaders(http: HttpExchange): IncomingHttpHeaders {
  const { headers } = http.incoming;
  return {
    ...sharedHeaders(headers),
    host: headers.host ?? headers[':authority']?.toString() ?? 'localhost',
    ...(http.upgrade && { connection: 'Upgrade', upgrade: headers.upgrade }),
    ...(hasBody(http) && headers['content-length'] === undefined && { 'transfer-encoding': 'chunked' }),
  };
}

function unreachable(error: unknown): never {
  throw unavailable(`error trying to reach service: ${messageOf(error)}`);
}

/** `prefix` goes in front of the paths that the other server redirects or links to. */
export async function forward(http: HttpExchange, outgoing: ClientRequest, prefix = ''): Promise<void> {
  const { incoming, response, upgrade } = http;
  const abandon = (): void => void outgoing.destroy();
  response.on('close', abandon);
  outgoing.on('error', abandon);
  if (hasBody(http)) incoming.pipe(outgoing);
  else outgoing.end();
  const [reply, backend, head] = (await Promise.race([once(outgoing, 'response'), once(outgoing, 'upgrade')]).catch(
    unreachable,
  )) as [IncomingMessage, Duplex?, Buffer?];
  if (upgrade && backend && head) return spliceUpgrade(reply, backend, head, upgrade);
  const { location } = reply.headers;
  const redirect = location && leavesProxy(location, prefix) && { location: prefix + location };
  const page = { headers: { ...sharedHeaders(reply.headers), ...redirect }, body: reply };
  const { headers, body } = prefix && isWholePage(reply) ? await relink(page, prefix).catch(unreachable) : page;
  response.writeHead(reply.statusCode ?? 502, headers);
  await pipeline(body, response).catch(() => {});
}
