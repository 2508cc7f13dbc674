import type { IncomingHttpHeaders } from 'node:http';
import { unescape } from 'node:querystring';
import { badRequest } from '#api/errors';
import { attributes, refusal } from '../authorization/attributes.ts';
import type { Pipeline } from '../pipeline.ts';
import type { Attributes, User } from '../request.ts';
import { authenticated, serviceAccountOf, serviceAccountUser } from './users.ts';

const PREFIX = 'impersonate-';
const EXTRA_PREFIX = 'impersonate-extra-';
const GROUP = 'authentication.k8s.io';

/** Node joins a repeated header's values with a comma and a space. */
const valuesOf = (header: string | string[] | undefined): string[] =>
  [header ?? []].flat().flatMap((text) => text.split(', '));

export function asksToImpersonate(headers: IncomingHttpHeaders): boolean {
  for (const name in headers) if (name.startsWith(PREFIX)) return true;
  return false;
}

function wantedUser(headers: IncomingHttpHeaders): User {
  const name = headers['impersonate-user']?.toString();
  if (!name) throw badRequest('a group, uid or extra field cannot be impersonated without a user');
  const extra = Object.keys(headers)
    .filter((header) => header.startsWith(EXTRA_PREFIX))
    .map((header) => [unescape(header.slice(EXTRA_PREFIX.length)), valuesOf(headers[header])] as const);
  return {
    name,
    uid: headers['impersonate-uid']?.toString(),
    groups: valuesOf(headers['impersonate-group']),
    extra: extra.length > 0 ? Object.fromEntries(extra) : undefined,
  };
}

/** Each part of an identity takes a permission of its own. */
function permissionsFor({ name, uid, groups, extra = {} }: User): Attributes[] {
  const account = serviceAccountOf(name);
  const parts: Partial<Attributes>[] = [
    account ? { resource: 'serviceaccounts', ...account } : { resource: 'users', name },
    ...groups.map((group) => ({ resource: 'groups', name: group })),
    ...(uid ? [{ group: GROUP, resource: 'uids', name: uid }] : []),
    ...Object.entries(extra).flatMap(([subresource, values]) =>
      values.map((value) => ({ group: GROUP, resource: 'userextras', subresource, name: value })),
    ),
  ];
  return parts.map((part) => attributes({ verb: 'impersonate', ...part }));
}

/** `kubectl --as`: the request goes on as the user that the headers name, if the caller may do that. */
export async function impersonate(
  caller: User,
  headers: IncomingHttpHeaders,
  authorize: Pipeline['authorize'],
): Promise<User> {
  const wanted = wantedUser(headers);
  for (const permission of permissionsFor(wanted)) {
    const decision = await authorize(caller, permission);
    if (!decision.allowed) throw refusal(caller, permission, decision);
  }
  const account = serviceAccountOf(wanted.name);
  const groups = account && wanted.groups.length === 0 ? serviceAccountUser(account).groups : wanted.groups;
  return authenticated({ ...wanted, groups, impersonator: caller.name });
}
