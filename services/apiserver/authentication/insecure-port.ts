import { flag, type FlagValues } from '#process/flags';
import { listen } from '#process/listen';
import type { Apiserver } from '../apiserver.ts';
import type { User } from '../request.ts';
import type { RestHandler } from '../rest/handler.ts';
import { createHttp1Server } from '../rest/server.ts';
import type { Authenticator } from './authenticator.ts';
import { AUTHENTICATED, MASTERS } from './users.ts';

export const insecurePortFlags = {
  'insecure-port': flag.integer(
    0,
    'A port on 127.0.0.1 where plain HTTP may do anything, with no credentials. 0 is none',
  ),
};

const UNSECURED: User = { name: 'system:unsecured', groups: [MASTERS, AUTHENTICATED] };
const LOOPBACK_HOST = /^(?:localhost|127\.0\.0\.1)(?::\d+)?$/;

/** A web page can reach loopback too. Its requests give it away by their Origin, or by a Host of its own. */
export const insecurePort: Authenticator = ({ isInsecure, headers }) =>
  isInsecure && headers.origin === undefined && LOOPBACK_HOST.test(headers.host ?? '') ? UNSECURED : undefined;

export async function serveInsecurePort(
  { log }: Apiserver,
  flags: FlagValues<typeof insecurePortFlags>,
  handle: RestHandler,
): Promise<void> {
  const port = flags['insecure-port'];
  if (port === 0) return;
  await listen(
    createHttp1Server(handle, ({ headers }) => ({ isInsecure: true, headers })),
    { host: '127.0.0.1', port },
  );
  log.warn(`every process on this host is an administrator through http://127.0.0.1:${port}`);
}
