import { isObject } from '#api/json-value';
import type { PolicyRule } from '#api/types';
import { flag, type FlagValues } from '#process/flags';
import { AUTHENTICATED } from '../authentication/users.ts';
import { readLineFile } from '../line-file.ts';
import type { Attributes, User } from '../request.ts';
import { isRead } from './attributes.ts';
import { ALLOWED, type Authorizer } from './authorizer.ts';
import { matchesPath } from './rbac/rules.ts';

export const abacFlags = {
  'authorization-policy-file': flag.optional('The policies for ABAC, as one JSON object to a line'),
};

const API_VERSION = 'abac.authorization.kubernetes.io/v1beta1';

const UNSET = { user: '', group: '', readonly: false, apiGroup: '', namespace: '', resource: '', nonResourcePath: '' };

/** A field that is not set matches only the empty value. `*` matches any. */
export type Policy = Readonly<typeof UNSET>;

/** A misspelt `readonly` would allow writes, so a field that is not known is an error. */
function readFields(spec: unknown): Policy {
  if (!isObject(spec)) throw new Error('expected a JSON object with a spec');
  for (const [field, value] of Object.entries(spec)) {
    if (!Object.hasOwn(UNSET, field))
      throw new Error(`there is no field "${field}". There are ${Object.keys(UNSET).join(', ')}`);
    const expected = typeof UNSET[field as keyof Policy];
    if (typeof value !== expected) throw new Error(`"${field}" must be a ${expected}`);
  }
  return { ...UNSET, ...spec };
}

/** In the first format, which has no apiVersion, a field that is not set matches everything. */
function fromUnversioned(policy: Policy): Policy {
  const { user, group, namespace, resource, apiGroup, nonResourcePath } = policy;
  const subject = { user: user || (group ? '' : '*') };
  if (nonResourcePath && !namespace && !resource) return { ...policy, ...subject };
  const target = { apiGroup: apiGroup || '*', namespace: namespace || '*', resource: resource || '*' };
  return {
    ...policy,
    ...subject,
    ...target,
    nonResourcePath: namespace || resource || apiGroup ? nonResourcePath : '*',
  };
}

export function parsePolicy(line: string): Policy {
  const document: unknown = JSON.parse(line);
  if (!isObject(document) || !('apiVersion' in document)) return fromUnversioned(readFields(document));
  if (document['apiVersion'] !== API_VERSION || document['kind'] !== 'Policy')
    throw new Error(`expected a Policy of ${API_VERSION}`);
  return readFields(document['spec']);
}

const matches = (pattern: string, value: string): boolean => pattern === '*' || pattern === value;

function concerns({ user, group }: Policy, { name, groups }: User): boolean {
  // A wildcard leaves out anonymous callers.
  if (user === '*' || group === '*') return groups.includes(AUTHENTICATED);
  return (user !== '' || group !== '') && (user === '' || user === name) && (group === '' || groups.includes(group));
}

export function policyAllows(policy: Policy, user: User, asked: Attributes): boolean {
  if (!concerns(policy, user) || (policy.readonly && !isRead(asked))) return false;
  if (!asked.resource) return policy.nonResourcePath !== '' && matchesPath(policy.nonResourcePath, asked.path);
  return (
    matches(policy.namespace, asked.namespace) &&
    matches(policy.apiGroup, asked.group) &&
    matches(policy.resource, asked.resource)
  );
}

function toRules({ readonly, apiGroup, resource, nonResourcePath }: Policy): PolicyRule[] {
  const verbs = readonly ? ['get', 'list', 'watch'] : ['*'];
  return [
    ...(resource ? [{ verbs, apiGroups: [apiGroup], resources: [resource] }] : []),
    ...(nonResourcePath ? [{ verbs, nonResourceURLs: [nonResourcePath] }] : []),
  ];
}

/** Allows what any line of a file allows. The file is read once, at start-up. */
export function abac(_: unknown, flags: FlagValues<typeof abacFlags>): Authorizer {
  const policies = readLineFile(flags['authorization-policy-file'] ?? '', parsePolicy);
  return {
    decide: (user, asked) =>
      policies.some((policy) => policyAllows(policy, user, asked))
        ? ALLOWED
        : { allowed: false, reason: 'No policy matched.' },
    rulesOf: (user, namespace) =>
      policies
        .filter((policy) => concerns(policy, user) && (!policy.resource || matches(policy.namespace, namespace)))
        .flatMap(toRules),
  };
}
