import { type ApiError, forbidden } from '#api/errors';
import type { Decision } from '../pipeline.ts';
import type { Attributes, User } from '../request.ts';

/** A question for the authorizers that is not a request's own. */
export const attributes = (given: Partial<Attributes>): Attributes => ({
  verb: given.verb ?? '',
  group: given.group ?? '',
  version: given.version ?? '',
  resource: given.resource ?? '',
  subresource: given.subresource ?? '',
  namespace: given.namespace ?? '',
  name: given.name ?? '',
  path: given.path ?? '',
  options: given.options ?? new URLSearchParams(),
});

/** `pods`, or `pods/log`: how rules name a request's target. */
export const resourcePathOf = ({ resource, subresource }: Attributes): string =>
  subresource ? `${resource}/${subresource}` : resource;

export const isRead = ({ verb }: Attributes): boolean => verb === 'get' || verb === 'list' || verb === 'watch';

function describeTarget(asked: Attributes): string {
  if (!asked.resource) return `path "${asked.path}"`;
  const scope = asked.namespace ? `in the namespace "${asked.namespace}"` : 'at the cluster scope';
  return `resource "${resourcePathOf(asked)}" in API group "${asked.group}" ${scope}`;
}

export function refusal(user: User, asked: Attributes, { reason }: Decision): ApiError {
  const why = `User "${user.name}" cannot ${asked.verb} ${describeTarget(asked)}`;
  return forbidden(asked, asked.name, reason ? `${why}: ${reason}` : why);
}
