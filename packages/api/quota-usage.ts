import type { PersistentVolumeClaim, Pod, ResourceQuota, ScopedResourceSelectorRequirement, Service } from '#api/types';
import { type GroupResource, qualifiedName } from './errors.ts';
import type { KubeObject } from './kind.ts';
import { meetsRequirement } from './label-selector.ts';
import { podLimits, podRequests } from './pod-resources.ts';
import { isPodFinished } from './pod-state.ts';
import { toNanos } from './quantity.ts';

// What an object costs in a ResourceQuota. Admission charges it, and the controller-manager recounts with it.

/** Quantities by the names that `spec.hard` uses. */
export type Usage = Map<string, string>;

/** These are also counted under their bare names. */
const CORE_COUNTS = new Set(
  'pods services configmaps secrets persistentvolumeclaims replicationcontrollers resourcequotas'.split(' '),
);

const USAGE_NAMES = new Map([
  ['pods', /^(?:(?:requests\.|limits\.)?(?:cpu|memory|ephemeral-storage|hugepages-.+)|requests\..+\/.+)$/],
  ['services', /^services\.(?:nodeports|loadbalancers)$/],
  ['persistentvolumeclaims', /^requests\.storage$|\.storageclass\.storage\.k8s\.io\//],
]);

function podUsage(pod: Pod): [string, string][] {
  if (isPodFinished(pod)) return [];
  return [
    ['pods', '1'],
    ...[...podRequests(pod)].flatMap(([name, amount]): [string, string][] => [
      [name, amount],
      [`requests.${name}`, amount],
    ]),
    ...[...podLimits(pod)].map(([name, amount]): [string, string] => [`limits.${name}`, amount]),
  ];
}

function serviceUsage({ spec: { type, ports = [], allocateLoadBalancerNodePorts } }: Service): [string, string][] {
  const allocates = type === 'NodePort' || (type === 'LoadBalancer' && allocateLoadBalancerNodePorts !== false);
  return [
    ['services', '1'],
    ['services.loadbalancers', type === 'LoadBalancer' ? '1' : '0'],
    ['services.nodeports', String(ports.filter(({ nodePort }) => allocates || nodePort).length)],
  ];
}

function claimUsage({ spec }: PersistentVolumeClaim): [string, string][] {
  const prefixes = spec.storageClassName ? ['', `${spec.storageClassName}.storageclass.storage.k8s.io/`] : [''];
  return prefixes.flatMap((prefix): [string, string][] => [
    [`${prefix}persistentvolumeclaims`, '1'],
    [`${prefix}requests.storage`, spec.resources?.requests?.['storage'] ?? '0'],
  ]);
}

function ownUsage(resource: string, object: KubeObject): [string, string][] {
  if (resource === 'pods') return podUsage(object as Pod);
  if (resource === 'services') return serviceUsage(object as Service);
  if (resource === 'persistentvolumeclaims') return claimUsage(object as PersistentVolumeClaim);
  return CORE_COUNTS.has(resource) ? [[resource, '1']] : [];
}

const isBestEffort = (pod: Pod): boolean =>
  [podRequests(pod), podLimits(pod)].every(
    (side) => toNanos(side.get('cpu')) === 0n && toNanos(side.get('memory')) === 0n,
  );

function looksAcrossNamespaces({ spec: { affinity } }: Pod): boolean {
  return [affinity?.podAffinity, affinity?.podAntiAffinity]
    .flatMap((rules) => [
      ...(rules?.requiredDuringSchedulingIgnoredDuringExecution ?? []),
      ...(rules?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map(({ podAffinityTerm }) => podAffinityTerm),
    ])
    .some((term) => term.namespaces?.length || term.namespaceSelector);
}

function isInScope(scope: ScopedResourceSelectorRequirement, resource: string, object: KubeObject): boolean {
  const hasClass = (name: string | undefined): boolean =>
    meetsRequirement({ ...scope, key: 'name' }, name ? { name } : {});
  if (scope.scopeName === 'VolumeAttributesClass') {
    return (
      resource === 'persistentvolumeclaims' &&
      hasClass((object as PersistentVolumeClaim).spec.volumeAttributesClassName)
    );
  }
  if (resource !== 'pods') return false;
  const pod = object as Pod;
  switch (scope.scopeName) {
    case 'Terminating':
      return pod.spec.activeDeadlineSeconds !== undefined;
    case 'NotTerminating':
      return pod.spec.activeDeadlineSeconds === undefined;
    case 'BestEffort':
      return isBestEffort(pod);
    case 'NotBestEffort':
      return !isBestEffort(pod);
    case 'PriorityClass':
      return hasClass(pod.spec.priorityClassName);
    case 'CrossNamespacePodAffinity':
      return looksAcrossNamespaces(pod);
  }
}

/** Whether the object is within all of the quota's scopes. */
export function quotaCovers({ spec }: ResourceQuota, kind: GroupResource, object: KubeObject): boolean {
  const scopes = (spec.scopes ?? []).map((scopeName) => ({ scopeName, operator: 'Exists' as const }));
  return [...scopes, ...(spec.scopeSelector?.matchExpressions ?? [])].every((scope) =>
    isInScope(scope, qualifiedName(kind), object),
  );
}

/** Whether objects of this kind can count against the quota at all. */
export function quotaCountsKind({ spec }: ResourceQuota, kind: GroupResource): boolean {
  const resource = qualifiedName(kind);
  return Object.keys(spec.hard ?? {}).some(
    (name) =>
      name === `count/${resource}` ||
      (name === resource && CORE_COUNTS.has(name)) ||
      USAGE_NAMES.get(resource)?.test(name),
  );
}

/** What the object uses of the things that the quota limits. */
export function quotaUsage(quota: ResourceQuota, kind: GroupResource, object: KubeObject): Usage {
  if (!quotaCovers(quota, kind, object)) return new Map();
  const resource = qualifiedName(kind);
  const all: [string, string][] = [[`count/${resource}`, '1'], ...ownUsage(resource, object)];
  return new Map(all.filter(([name]) => Object.hasOwn(quota.spec.hard ?? {}, name)));
}
