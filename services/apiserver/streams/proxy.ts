// `…/pods/NAME/proxy/PATH`, and the same for Services and Nodes.
import { request as requestHttp } from 'node:http';
import type { Duplex } from 'node:stream';
import { connect as connectTls } from 'node:tls';
import { badRequest } from '#api/errors';
import type { KubeObject } from '#api/kind';
import type { Node, Pod, Service } from '#api/types';
import type { ConnectSubresource, RequestContext } from '../registry/definition.ts';
import { readBody } from '../rest/body.ts';
import type { HttpExchange } from '../rest/exchange.ts';
import { forward, forwardedHeaders } from './forward.ts';
import { queryKubelet } from './kubelets.ts';
import { connectToPod, connectToService } from './pod-connections.ts';

const VERBS = ['create', 'delete', 'get', 'patch', 'update'];
const NODE_QUERY_LIMIT_MS = 90_000;
/** The name in the URL is `[SCHEME:]NAME[:PORT]`. */
export function parseProxyTarget(text: string): { isHttps: boolean; port: string } {
  const parts = text.split(':');
  const scheme = parts.length === 3 ? parts[0] : 'http';
  if (parts.length > 3 || (scheme !== 'http' && scheme !== 'https')) throw badRequest(`invalid proxy target "${text}"`);
  return { isHttps: scheme === 'https', port: parts.length > 1 ? (parts.at(-1) ?? '') : '' };
}

const queryOf = ({ incoming: { url = '' } }: HttpExchange): string =>
  url.includes('?') ? url.slice(url.indexOf('?')) : '';

async function relay(
  connect: (port: string) => Promise<Duplex>,
  { request }: RequestContext,
  http: HttpExchange,
): Promise<void> {
  const { incoming, response, trailingPath, upgrade } = http;
  const prefix = request.path.slice(0, request.path.length - trailingPath.length);
  // Without the slash, a page's relative links would leave the proxy.
  if (trailingPath === '' && (incoming.method === 'GET' || incoming.method === 'HEAD') && !upgrade) {
    return void response.writeHead(301, { location: `${prefix}/${queryOf(http)}` }).end();
  }
  const { isHttps, port } = parseProxyTarget(request.name);
  const plain = await connect(port);
  const connection = isHttps ? connectTls({ socket: plain, rejectUnauthorized: false }) : plain;
  const path = (trailingPath || '/') + queryOf(http);
  const outgoing = requestHttp({
    method: incoming.method,
    path,
    headers: { ...forwardedHeaders(http), 'x-forwarded-uri': request.path },
    createConnection: () => connection,
    // Small servers end their headers with bare newlines. The connection carries one reply, so none can be smuggled.
    insecureHTTPParser: true,
  });
  response.on('close', () => plain.destroy());
  await forward(http, outgoing, prefix);
}

function proxyOf<T extends KubeObject>(
  optionsKind: string,
  serve: ConnectSubresource<T>['serve'],
): ConnectSubresource<T> {
  return { type: 'connect', optionsKind, verbs: VERBS, options: ({ path }) => ({ path }), serve };
}

/** Without a port, the first that the pod declares, or else 80. */
function podPort({ spec }: Pod, port: string): number {
  const declared = spec.containers.flatMap(({ ports = [] }) => ports);
  const number =
    port === ''
      ? (declared[0]?.containerPort ?? 80)
      : (declared.find(({ name }) => name === port)?.containerPort ?? Number(port));
  if (!Number.isInteger(number) || number < 1 || number > 65_535) throw badRequest(`the pod has no port "${port}"`);
  return number;
}

export const podProxy = proxyOf<Pod>('PodProxyOptions', (pod, context, http) =>
  relay((port) => connectToPod(context.api, pod, podPort(pod, port)), context, http),
);

export const serviceProxy = proxyOf<Service>('ServiceProxyOptions', ({ metadata }, context, http) =>
  relay((port) => connectToService(context.api, metadata, port), context, http),
);

/** Only the kubelet is reached, and no other port of the node. */
export const nodeProxy = proxyOf<Node>('NodeProxyOptions', async ({ metadata, status }, { api, request }, http) => {
  const { incoming, response, trailingPath } = http;
  const { port } = parseProxyTarget(request.name);
  if (port !== '' && Number(port) !== status.daemonEndpoints?.kubeletEndpoint?.Port)
    throw badRequest("only the kubelet's port can be reached");
  const body = incoming.method === 'POST' ? (await readBody(incoming)).bytes : undefined;
  const query = { method: incoming.method, url: (trailingPath || '/') + queryOf(http), body };
  const reply = await queryKubelet(api, metadata.name, query, NODE_QUERY_LIMIT_MS);
  response.writeHead(reply.code, { 'content-type': reply.contentType }).end(reply.body);
});
