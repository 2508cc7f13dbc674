import { qualifiedName } from '#api/errors';
import { Namespace } from '#api/kinds';
import { selects } from '#api/label-selector';
import type { MatchResources, NamedRuleWithOperations } from '#api/types';
import type { Apiserver } from '../../apiserver.ts';
import { names } from '../../authorization/rbac/rules.ts';
import type { AdmissionRequest } from '../../pipeline.ts';
import type { Resource } from '../../registry/resource.ts';
import type { ApiRequest } from '../../request.ts';

interface GroupVersion {
  readonly group: string;
  readonly version: string;
}

const isAboutNamespace = ({ group, resource }: ApiRequest): boolean => resource === 'namespaces' && group === '';

/** A broken webhook or policy must not block its own repair, nor the reviews that a webhook needs to check its callers. */
const OFF_LIMITS = ['admissionregistration.k8s.io', 'authentication.k8s.io', 'authorization.k8s.io'];

export const isOffLimits = ({ request }: AdmissionRequest): boolean => OFF_LIMITS.includes(request.group);

// `*` is every resource but no subresource, `pods/*` is pods and all of theirs, and `*/*` is everything.
function namesResource(pattern: string, { resource, subresource }: ApiRequest): boolean {
  const [wanted = '', wantedPart = ''] = pattern.split('/');
  return names([wanted], resource) && names([wantedPart], subresource);
}

export function ruleMatches(
  rule: NamedRuleWithOperations,
  { request, operation, name }: AdmissionRequest,
  as: GroupVersion,
): boolean {
  const scope = request.namespace === '' || isAboutNamespace(request) ? 'Cluster' : 'Namespaced';
  return (
    names(rule.operations, operation) &&
    names(rule.apiGroups, as.group) &&
    names(rule.apiVersions, as.version) &&
    names([rule.scope ?? '*'], scope) &&
    (rule.resources?.some((pattern) => namesResource(pattern, request)) ?? false) &&
    (!rule.resourceNames?.length || rule.resourceNames.includes(name))
  );
}

/** The same objects, served under other versions or groups. */
function equivalents({ catalog }: Apiserver, request: ApiRequest): Resource[] {
  const collectionName = catalog.find(request)?.collectionName ?? qualifiedName(request);
  return catalog.list().filter((other) => other.collectionName === collectionName);
}

function matchesSelectors(
  { storage }: Apiserver,
  match: MatchResources,
  { request, object, before }: AdmissionRequest,
): boolean {
  const { namespaceSelector = {}, objectSelector = {} } = match;
  if (![object, before].some((each) => each && selects(objectSelector, each.metadata?.labels))) return false;
  if (request.namespace === '' && !isAboutNamespace(request)) return true;
  const namespace = isAboutNamespace(request) ? (object ?? before) : storage.mirror(Namespace).get(request.namespace);
  return selects(namespaceSelector, namespace?.metadata.labels);
}

/** The resource as which the write matches: its own, or under the policy `Equivalent` another version of it. */
export function matchedResource(
  api: Apiserver,
  match: MatchResources,
  admission: AdmissionRequest,
): Resource | undefined {
  const { resourceRules = [], excludeResourceRules = [], matchPolicy } = match;
  const { request } = admission;
  function firstIn(rules: NamedRuleWithOperations[]): Resource | undefined {
    const isIn = (as: GroupVersion): boolean => rules.some((rule) => ruleMatches(rule, admission, as));
    if (isIn(request)) return api.catalog.find(request);
    const mayBeIn =
      matchPolicy !== 'Exact' &&
      rules.some((rule) => rule.resources?.some((pattern) => namesResource(pattern, request)));
    return mayBeIn ? equivalents(api, request).find(({ kind }) => isIn(kind)) : undefined;
  }
  const matched = firstIn(resourceRules);
  return matched && !firstIn(excludeResourceRules) && matchesSelectors(api, match, admission) ? matched : undefined;
}
