import type { FlowcontrolSubject, FlowSchema, PolicyRulesWithSubjects } from '#api/types';
import { serviceAccountOf } from '../authentication/users.ts';
import { resourcePathOf } from '../authorization/attributes.ts';
import { matchesPath, names } from '../authorization/rbac/rules.ts';
import type { Attributes, User } from '../request.ts';

function isSubject({ user, group, serviceAccount }: FlowcontrolSubject, { name, groups }: User): boolean {
  if (user) return user.name === '*' || user.name === name;
  if (group) return group.name === '*' || groups.includes(group.name);
  const account = serviceAccountOf(name);
  return (
    account !== undefined &&
    account.namespace === serviceAccount?.namespace &&
    names([serviceAccount.name], account.name)
  );
}

function coversTarget(
  { resourceRules = [], nonResourceRules = [] }: PolicyRulesWithSubjects,
  asked: Attributes,
): boolean {
  if (!asked.resource) {
    return nonResourceRules.some(
      ({ verbs, nonResourceURLs }) =>
        names(verbs, asked.verb) && nonResourceURLs.some((url) => matchesPath(url, asked.path)),
    );
  }
  return resourceRules.some(
    ({ verbs, apiGroups, resources, namespaces, clusterScope }) =>
      names(verbs, asked.verb) &&
      names(apiGroups, asked.group) &&
      names(resources, resourcePathOf(asked)) &&
      (asked.namespace ? names(namespaces, asked.namespace) : clusterScope),
  );
}

export const schemaMatches = ({ spec }: FlowSchema, user: User, asked: Attributes): boolean =>
  spec.rules?.some((rule) => rule.subjects.some((subject) => isSubject(subject, user)) && coversTarget(rule, asked)) ??
  false;

/** The lowest precedence is tried first, and among equals the first name. */
export const byPrecedence = (one: FlowSchema, other: FlowSchema): number =>
  (one.spec.matchingPrecedence ?? 0) - (other.spec.matchingPrecedence ?? 0) ||
  (one.metadata.name < other.metadata.name ? -1 : 1);

/** Requests of one flow share their queues, and fairness is between flows. */
export function flowOf({ metadata, spec }: FlowSchema, user: User, asked: Attributes): string {
  const method = spec.distinguisherMethod?.type;
  return `${metadata.name}/${method === 'ByUser' ? user.name : method === 'ByNamespace' ? asked.namespace : ''}`;
}
