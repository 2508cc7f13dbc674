import type { RequestOptions } from 'node:https';
import type { APIService } from '#api/types';
import { readTextFile } from '#process/files';
import type { Apiserver } from '../apiserver.ts';
import type { User } from '../request.ts';
import { routeToService } from '../webhooks/call.ts';

export const USER_HEADER = 'X-Remote-User';
export const UID_HEADER = 'X-Remote-Uid';
export const GROUP_HEADER = 'X-Remote-Group';
export const EXTRA_PREFIX = 'X-Remote-Extra-';

/** Node sends a header's characters as bytes. */
const asUtf8 = (text: string): string => Buffer.from(text).toString('latin1');

/** The server believes these because of the certificate that they come with. */
function identityHeaders({ name, uid, groups, extra = {} }: User): Record<string, string | string[]> {
  return {
    [USER_HEADER]: asUtf8(name),
    ...(uid && { [UID_HEADER]: asUtf8(uid) }),
    [GROUP_HEADER]: groups.map(asUtf8),
    ...Object.fromEntries(
      Object.entries(extra).map(([key, values]) => [EXTRA_PREFIX + encodeURIComponent(key), values.map(asUtf8)]),
    ),
  };
}

export type BackendOptions = Omit<RequestOptions, 'headers'> & { headers: Record<string, string | string[]> };

/** Gives the options for `https.request` that reach an APIService's server on behalf of a user. */
export function backendDialer(api: Apiserver): (apiService: APIService, user: User) => BackendOptions {
  const read = (path: string | undefined): string | undefined => (path ? readTextFile(path) : undefined);
  const certificate = api.reloads.follow(() => ({
    cert: read(api.settings['proxy-client-cert-file']),
    key: read(api.settings['proxy-client-key-file']),
  }));
  return ({ spec: { service, caBundle, insecureSkipTLSVerify } }, user) => ({
    ...routeToService(api, { namespace: '', name: '', ...service }),
    ...certificate.current,
    ca: caBundle && Buffer.from(caBundle, 'base64'),
    rejectUnauthorized: !insecureSkipTLSVerify,
    headers: identityHeaders(user),
  });
}
