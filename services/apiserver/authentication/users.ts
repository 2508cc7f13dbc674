import type { ObjectRef } from '#api/meta';
import type { UserInfo } from '#api/types';
import type { User } from '../request.ts';

export const AUTHENTICATED = 'system:authenticated';
export const UNAUTHENTICATED = 'system:unauthenticated';
/** Its members pass authorization whatever the policy says, so that no policy can lock everybody out. */
export const MASTERS = 'system:masters';
export const NODES = 'system:nodes';
export const SERVICE_ACCOUNTS = 'system:serviceaccounts';

export const ANONYMOUS: User = { name: 'system:anonymous', groups: [UNAUTHENTICATED] };

/** The apiserver's own writes. They are told by this very object, since anybody could be given the name. */
export const APISERVER: User = { name: 'system:apiserver', groups: [MASTERS, AUTHENTICATED] };

const NODE_PREFIX = 'system:node:';
const SERVICE_ACCOUNT_NAME = /^system:serviceaccount:([^:]+):([^:]+)$/;

/** Adds the group that every known caller is in. */
export function authenticated(user: User): User {
  const isMarked = user.groups.includes(AUTHENTICATED) || user.groups.includes(UNAUTHENTICATED);
  if (isMarked) return user;
  return { ...user, groups: [...user.groups, user.name === ANONYMOUS.name ? UNAUTHENTICATED : AUTHENTICATED] };
}

/** The node that a user is the kubelet of. That takes both the name and the group. */
export const nodeNameOf = ({ name, groups }: User): string | undefined =>
  name.startsWith(NODE_PREFIX) && groups.includes(NODES) ? name.slice(NODE_PREFIX.length) : undefined;

export const serviceAccountUser = ({ namespace, name }: ObjectRef): User => ({
  name: `system:serviceaccount:${namespace}:${name}`,
  groups: [SERVICE_ACCOUNTS, `${SERVICE_ACCOUNTS}:${namespace}`],
});

export function serviceAccountOf(userName: string): Required<ObjectRef> | undefined {
  const [, namespace, name] = SERVICE_ACCOUNT_NAME.exec(userName) ?? [];
  return namespace && name ? { namespace, name } : undefined;
}

export const toUserInfo = ({ name, uid, groups, extra }: User): UserInfo => ({
  username: name,
  uid,
  groups: [...groups],
  extra: extra as UserInfo['extra'],
});

export const fromUserInfo = ({ username = '', uid, groups = [], extra }: UserInfo): User => ({
  name: username,
  uid,
  groups,
  extra,
});
