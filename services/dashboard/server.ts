import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { messageOf, UserError } from '#process/errors';
import type { HealthReply as Reply } from '#process/health';
import type { ProcessContext } from '#process/run';
import { hasToken, isOwnOrigin, SAFETY_HEADERS } from './guard.ts';

const MAX_BODY_BYTES = 16 * 1024;

/** The page itself holds nothing of the cluster, and is all that a caller without the token gets. */
const PAGE_FILES = [
  ['/', 'index.html', 'text/html'],
  ['/page.js', 'page.js', 'text/javascript'],
  ['/page.css', 'page.css', 'text/css'],
  ['/icon.svg', 'icon.svg', 'image/svg+xml'],
] as const;

/** By method and path, as in `GET /api/view`. What a route gives is sent as JSON. */
export type Routes = ReadonlyMap<string, (query: URLSearchParams, body: string) => unknown>;

export interface ServerOptions extends Pick<ProcessContext, 'log' | 'health'> {
  readonly token: string;
  readonly pageFolder: string;
  readonly routes: Routes;
}

const refusal = (code: number, body: string): Reply => ({ code, contentType: 'text/plain; charset=utf-8', body });

export function createDashboardServer({ token, pageFolder, routes, log, health }: ServerOptions): Server {
  const files = new Map<string, Reply>(
    PAGE_FILES.map(([path, name, type]) => [
      `GET ${path}`,
      { code: 200, contentType: `${type}; charset=utf-8`, body: readFileSync(join(pageFolder, name), 'utf8') },
    ]),
  );

  async function answer(request: IncomingMessage): Promise<Reply> {
    const { method, url = '', headers } = request;
    if (!isOwnOrigin(headers)) return refusal(403, 'the dashboard answers only its own page, on 127.0.0.1');
    const [path = '', query] = url.split(/\?(.*)/s);
    const file = files.get(`${method} ${path}`);
    if (file) return file;
    if (!hasToken(headers, token))
      return refusal(401, 'This link has no valid token. `pinnace dashboard` prints one that has.');
    const route = routes.get(`${method} ${path}`);
    if (!route) return (await health.answer(path, false)) ?? refusal(404, 'not found');
    if (headers['transfer-encoding']) return refusal(411, 'a body needs a Content-Length');
    if (Number(headers['content-length']) > MAX_BODY_BYTES)
      return refusal(413, `a body may have ${MAX_BODY_BYTES} bytes`);
    const result = await route(new URLSearchParams(query), await text(request));
    return { code: 200, contentType: 'application/json', body: JSON.stringify(result) };
  }

  function failure(error: unknown): Reply {
    if (!(error instanceof UserError)) log.warn(error);
    return refusal(error instanceof UserError ? 422 : 500, messageOf(error));
  }

  return createServer((request, response) => {
    void answer(request)
      .catch(failure)
      .then(({ code, contentType, body }) =>
        response.writeHead(code, { ...SAFETY_HEADERS, 'content-type': contentType }).end(body),
      );
  });
}
