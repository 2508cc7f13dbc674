import { noSuchPath } from '#api/errors';
import type { Apiserver } from '../apiserver.ts';
import { asApiError } from '../failure.ts';
import { countRequest } from '../metrics.ts';
import type { Resource } from '../registry/resource.ts';
import { checkServed, serveVerb } from '../registry/verbs.ts';
import type { ApiRequest, Credentials } from '../request.ts';
import { parseRequestLine } from './attributes.ts';
import { NO_BODY, readBody } from './body.ts';
import { startConnection } from './connect.ts';
import type { HttpExchange, HttpReply, Route, TakeOver } from './exchange.ts';
import { Presenter } from './presenter.ts';
import { sendReply, statusReply } from './reply.ts';
import { Turnstile } from './turnstile.ts';
import { startWatch } from './watch-stream.ts';

export type RestHandler = (exchange: Omit<HttpExchange, 'trailingPath'>, credentials: Credentials) => Promise<void>;

async function serveResource(
  resource: Resource,
  request: ApiRequest,
  http: HttpExchange,
): Promise<HttpReply | TakeOver> {
  checkServed(resource, request);
  const subresource = resource.subresources.get(request.subresource);
  if (subresource?.type === 'connect') return startConnection(resource, subresource, request, http);
  if (http.trailingPath.length > 1) throw noSuchPath();
  // Before the write, so that one whose reply would be refused does not happen.
  const presenter = new Presenter(resource, http.incoming.headers.accept, request.options);
  if (request.verb === 'watch') return startWatch(resource, request, http, presenter);
  const body = request.verb === 'get' || request.verb === 'list' ? NO_BODY : await readBody(http.incoming);
  return presenter.reply(await serveVerb(resource, request, body));
}

/** The REST door. What the catalog does not serve goes to the first of `routes` that answers. */
export function createRestHandler(api: Apiserver, routes: readonly Route[]): RestHandler {
  async function serve(request: ApiRequest, http: HttpExchange): Promise<HttpReply | TakeOver> {
    // Another apiserver may have taken the resource's definition a moment ago.
    if (request.resource && !api.catalog.find(request)) await api.storage.barrier();
    const resource = api.catalog.find(request);
    if (resource) return serveResource(resource, request, http);
    for (const route of routes) {
      const reply = await route(request, http);
      if (reply) return reply;
    }
    throw noSuchPath();
  }

  const turnstile = new Turnstile();
  return async (exchange, credentials) => {
    const { incoming, response } = exchange;
    const startedMs = api.clock.monotonicMs();
    let http: HttpExchange = { ...exchange, trailingPath: '' };
    let request: ApiRequest | undefined;
    const count = (code: number): void =>
      request && countRequest(api.catalog.find(request), request.verb, code, api.clock.monotonicMs() - startedMs);
    await turnstile.pass();
    try {
      const user = await api.pipeline.authenticate(credentials);
      const { attributes, trailingPath } = parseRequestLine(incoming.method ?? '', incoming.url ?? '');
      const userAgent = incoming.headers['user-agent'] ?? '';
      const bodyBytes = Number(incoming.headers['content-length'] ?? 0);
      const delivered = (): Promise<void> => new Promise((resolve) => response.once('close', resolve));
      const admitted = (request = {
        ...attributes,
        user,
        userAgent,
        bodyBytes,
        delivered,
        warnings: new Set(),
        replyHeaders: {},
      });
      if (trailingPath) http = { ...exchange, trailingPath };
      const reply = await api.pipeline.guard(admitted, () => serve(admitted, http));
      count(typeof reply === 'function' ? 200 : (reply.code ?? 200));
      if (typeof reply === 'function') await reply();
      else sendReply(http, request, reply);
    } catch (thrown) {
      const error = asApiError(thrown, api.log);
      count(error.code);
      if (response.headersSent) response.destroy();
      else sendReply(http, request, statusReply(error));
    }
  };
}
