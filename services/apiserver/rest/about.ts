import { KUBERNETES_VERSION } from '#api/version';
import type { Health } from '#process/health';
import type { Route } from './exchange.ts';
import { jsonReply } from './reply.ts';

const [major, minor] = KUBERNETES_VERSION.slice(1).split('.');
const VERSION = {
  major,
  minor,
  gitVersion: KUBERNETES_VERSION,
  gitCommit: '',
  gitTreeState: '',
  buildDate: '',
  goVersion: '',
  compiler: `node ${process.version}`,
  platform: `${process.platform}/${process.arch === 'x64' ? 'amd64' : process.arch}`,
};
const PATHS = ['/api', '/apis', '/healthz', '/livez', '/metrics', '/openapi/v2', '/openapi/v3', '/readyz', '/version'];

/** What the server says about itself: its paths, its version, its health and its metrics. */
export function aboutRoute(health: Health): Route {
  return ({ verb, path, options }) => {
    if (verb !== 'get' && verb !== 'head') return undefined;
    if (path === '/') return jsonReply({ paths: PATHS });
    if (path === '/version' || path === '/version/') return jsonReply(VERSION);
    return health.answer(path, options.has('verbose'));
  };
}
