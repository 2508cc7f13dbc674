import { createServer, type Server } from 'node:http';
import { register } from 'prom-client';

export interface HealthReply {
  readonly code: number;
  readonly contentType: string;
  readonly body: string;
}

const text = (code: number, body: string): HealthReply => ({ code, contentType: 'text/plain; charset=utf-8', body });

/** What a process says about itself: `/livez`, `/readyz`, `/healthz` and `/metrics`. */
export class Health {
  readonly #checks = new Map<string, () => boolean | Promise<boolean>>();

  /** The process is ready while every check holds. */
  require(name: string, check: () => boolean | Promise<boolean>): void {
    this.#checks.set(name, check);
  }

  async answer(path: string, verbose: boolean): Promise<HealthReply | undefined> {
    if (path === '/metrics') return { code: 200, contentType: register.contentType, body: await register.metrics() };
    const [, probe, only] = /^\/(livez|readyz|healthz)(?:\/(.+))?$/.exec(path) ?? [];
    if (probe === undefined) return undefined;
    const checks = [['ping', () => true] as const, ...(probe === 'livez' ? [] : this.#checks)].filter(
      ([name]) => only === undefined || name === only,
    );
    if (checks.length === 0) return undefined;
    const results = await Promise.all(checks.map(async ([name, check]) => ({ name, holds: await check() })));
    const passed = results.every(({ holds }) => holds);
    if (passed && !verbose) return text(200, 'ok');
    const lines = results.map(({ name, holds }) => (holds ? `[+]${name} ok\n` : `[-]${name} failed\n`));
    return text(passed ? 200 : 500, `${lines.join('')}${probe} check ${passed ? 'passed' : 'failed'}\n`);
  }
}

export function createHealthServer(health: Health, showsMetrics: boolean): Server {
  return createServer((request, response) => {
    const [path = '', query = ''] = (request.url ?? '').split('?');
    const isHidden = path === '/metrics' && !showsMetrics;
    (isHidden ? Promise.resolve(undefined) : health.answer(path, query.includes('verbose'))).then(
      (reply = text(404, 'not found')) =>
        response.writeHead(reply.code, { 'content-type': reply.contentType }).end(reply.body),
      () => response.writeHead(500).end(),
    );
  });
}
