import { lookUp } from '#api/meta';
import { dnsLabelProblems, dnsSubdomainProblems, type NameRule } from '#api/names';
import { containersPeak } from '#api/pod-resources';
import { toNanos } from '#api/quantity';
import type { Container, PodResourceClaim, PodSpec, PodStatus, ResourceRequirements } from '#api/types';
import type { Field } from '../validation/field.ts';
import {
  canOvercommit,
  checkAmount,
  containerResourceProblems,
  isHugePages,
  type ResourceList,
} from '../validation/resource-lists.ts';

const QOS_RESOURCES = ['cpu', 'memory'];
const isPodLevel = (name: string): boolean => QOS_RESOURCES.includes(name) || isHugePages(name);

export function checkResources(
  resources: Field<ResourceRequirements>,
  nameProblems: NameRule = containerResourceProblems,
): void {
  const { limits, requests } = resources.value;
  let hasHugePages = false;
  const checkEntry = (amount: Field<string>, name: string): void => {
    amount.holding(name).is(nameProblems);
    checkAmount(amount, name);
    if (!isHugePages(name)) return;
    hasHugePages = true;
    const pageSize = toNanos(name.slice('hugepages-'.length));
    if (pageSize <= 0n || toNanos(amount.value) % pageSize !== 0n) amount.invalid(`is not a multiple of ${name}`);
  };
  resources.at('limits').eachEntry(checkEntry);
  resources.at('requests').eachEntry((request, name) => {
    checkEntry(request, name);
    const limit = lookUp(limits, name);
    const isFixed = !canOvercommit(name);
    if (limit === undefined) {
      if (isFixed) resources.at('limits').missing('Limit must be set for non overcommitable resources');
    } else if (isFixed ? toNanos(request.value) !== toNanos(limit) : toNanos(request.value) > toNanos(limit)) {
      const relation = isFixed ? 'equal to' : 'less than or equal to';
      resources.child('requests', request.value).invalid(`must be ${relation} ${name} limit of ${limit}`);
    }
  });
  if (hasHugePages && !QOS_RESOURCES.some((name) => limits?.[name] ?? requests?.[name])) {
    resources.forbidden('HugePages require cpu or memory');
  }
}

export function checkContainerResources(
  container: Field<Container>,
  pod: PodSpec,
  claimNames: ReadonlySet<string>,
): void {
  const resources = container.at('resources');
  resources.ifSet(checkResources);
  const seen = new Set<string>();
  resources.at('claims').each((claim) => {
    const { name, request = '' } = claim.value;
    if (name === '') return claim.missing();
    claim.at('request').is(dnsLabelProblems);
    claim.holding(`${name}/${request}`).unique(seen);
    if (!claimNames.has(name)) claim.holding(name).notFound();
  });
  const resized = new Set<string>();
  const policies = container.at('resizePolicy');
  policies.each((policy) => {
    const { resourceName, restartPolicy } = policy.value;
    policy.holding(resourceName).unique(resized);
    policies
      .holding(resourceName)
      .required()
      .oneOf(...QOS_RESOURCES);
    policies.holding(restartPolicy).required().oneOf('NotRequired', 'RestartContainer');
    if (pod.restartPolicy === 'Never' && restartPolicy !== 'NotRequired') {
      policies.holding(restartPolicy).invalid("must be 'NotRequired' when `restartPolicy` is 'Never'");
    }
  });
}

export function checkPodClaims(claims: Field<PodResourceClaim[] | undefined>): void {
  const names = new Set<string>();
  claims.each((claim) => {
    claim.at('name').required().is(dnsLabelProblems).unique(names);
    claim.at('resourceClaimName').is(dnsSubdomainProblems);
    claim.at('resourceClaimTemplateName').is(dnsSubdomainProblems);
    if ((claim.value.resourceClaimName === undefined) === (claim.value.resourceClaimTemplateName === undefined)) {
      claim.invalid('must specify exactly one of: `resourceClaimName`, `resourceClaimTemplateName`');
    }
  });
}

/** A budget that the pod's containers share. */
export function checkPodLevelResources(spec: Field<PodSpec>, resources: Field<ResourceRequirements>): void {
  resources.at('claims').absent('claims may not be set for Resources at pod-level');
  checkResources(resources, () => []);
  for (const side of ['limits', 'requests'] as const) {
    resources.at(side).eachEntry((amount, name) => {
      if (!isPodLevel(name)) amount.holding(name).oneOf('cpu', 'hugepages-', 'memory');
    });
  }
  const peak = containersPeak({ spec: spec.value }, 'requests');
  resources.at('requests').eachEntry((request, name) => {
    const needed = peak.get(name);
    if (needed !== undefined && toNanos(needed) > toNanos(request.value)) {
      request.invalid(`must be greater than or equal to aggregate container requests of ${needed}`);
    }
  });
  spec.value.containers.forEach((container, index) => {
    for (const [name, limit] of Object.entries(container.resources?.limits ?? {})) {
      const shared = lookUp(resources.value.limits, name);
      if (shared === undefined || toNanos(limit) <= toNanos(shared)) continue;
      const place = resources.child(`containers[${index}][${name}].limits`, limit);
      place.invalid(`must be less than or equal to pod limits of ${shared}`);
    }
  });
}

/** A limit without a request is also the request. A template is left as it is, for a LimitRange to fill in first. */
export function defaultRequestsToLimits(spec: PodSpec): void {
  for (const { resources } of [...spec.containers, ...(spec.initContainers ?? [])]) {
    if (resources?.limits) resources.requests = { ...resources.limits, ...resources.requests };
  }
  if (!spec.resources?.limits) return;
  const { limits, requests } = spec.resources;
  const peak = containersPeak({ spec }, 'requests');
  const derived: ResourceList = {};
  for (const name of new Set([...QOS_RESOURCES, ...Object.keys(limits).filter(isPodLevel)])) {
    const amount = (canOvercommit(name) ? peak.get(name) : undefined) ?? limits[name];
    if (amount !== undefined) derived[name] = amount;
  }
  spec.resources.requests = { ...derived, ...requests };
}

/** Which pods a node gives up first when it runs short. */
export function qosClassOf(spec: PodSpec): NonNullable<PodStatus['qosClass']> {
  const budgets =
    spec.resources?.limits || spec.resources?.requests
      ? [spec.resources]
      : [...spec.containers, ...(spec.initContainers ?? [])].map(({ resources }) => resources);
  let [asksForAny, isExact] = [false, true];
  for (const budget of budgets) {
    for (const name of QOS_RESOURCES) {
      const [request, limit] = [toNanos(budget?.requests?.[name]), toNanos(budget?.limits?.[name])];
      asksForAny ||= request > 0n || limit > 0n;
      isExact &&= limit > 0n && request === limit;
    }
  }
  return !asksForAny ? 'BestEffort' : isExact ? 'Guaranteed' : 'Burstable';
}
