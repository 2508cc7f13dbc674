import { LimitRange, PersistentVolumeClaim, Pod } from '#api/kinds';
import { podLimits, podRequests, type Resources } from '#api/pod-resources';
import { toNanos } from '#api/quantity';
import type { Container, LimitRangeItem, ResourceRequirements } from '#api/types';
import type { Apiserver } from '../../apiserver.ts';
import type { AdmissionRequest } from '../../pipeline.ts';
import { CREATE, CREATE_OR_UPDATE, type Hook, listReasons, mutating, refuse, validating } from '../plugin.ts';

interface Amounts {
  readonly requests: Resources;
  readonly limits: Resources;
}

const amountsOf = ({ requests = {}, limits = {} }: ResourceRequirements = {}): Amounts => ({
  requests: new Map(Object.entries(requests)),
  limits: new Map(Object.entries(limits)),
});

export function* violations(
  { type, min, max, maxLimitRequestRatio }: LimitRangeItem,
  { requests, limits }: Amounts,
): Generator<string> {
  for (const [resource, least] of Object.entries(min ?? {})) {
    const [rule, request, limit] = [
      `minimum ${resource} usage per ${type} is ${least}`,
      requests.get(resource),
      limits.get(resource),
    ];
    if (request === undefined) yield `${rule}.  No request is specified`;
    else if (toNanos(request) < toNanos(least)) yield `${rule}, but request is ${request}`;
    else if (limit !== undefined && toNanos(limit) < toNanos(least)) yield `${rule}, but limit is ${limit}`;
  }
  for (const [resource, most] of Object.entries(max ?? {})) {
    const [rule, request, limit] = [
      `maximum ${resource} usage per ${type} is ${most}`,
      requests.get(resource),
      limits.get(resource),
    ];
    // A claim has only a request.
    if (limit === undefined && type !== 'PersistentVolumeClaim') yield `${rule}.  No limit is specified`;
    else if (toNanos(limit) > toNanos(most)) yield `${rule}, but limit is ${limit}`;
    else if (toNanos(request) > toNanos(most)) yield `${rule}, but request is ${request}`;
  }
  for (const [resource, most] of Object.entries(maxLimitRequestRatio ?? {})) {
    const rule = `${resource} max limit to request ratio per ${type} is ${most}`;
    const [request, limit] = [toNanos(requests.get(resource)), toNanos(limits.get(resource))];
    if (request === 0n) yield `${rule}, but no request is specified or request is 0`;
    else if (limit === 0n) yield `${rule}, but no limit is specified or limit is 0`;
    else if (limit * toNanos('1') > request * toNanos(most)) {
      yield `${rule}, but provided ratio is ${(Number(limit) / Number(request)).toFixed(6)}`;
    }
  }
}

/** Returns what it set, in words. */
function fillIn(
  container: Container,
  side: 'requests' | 'limits',
  defaults: Record<string, string> = {},
  role: string,
): string[] {
  const own = container.resources?.[side] ?? {};
  const lacking = Object.keys(defaults).filter((resource) => !Object.hasOwn(own, resource));
  if (lacking.length === 0) return [];
  container.resources = { ...container.resources, [side]: { ...defaults, ...own } };
  return [`${lacking.sort().join(', ')} ${side.slice(0, -1)} for ${role} ${container.name}`];
}

function applyDefaults({ metadata, spec }: Pod, items: LimitRangeItem[]): void {
  const fill = (containers: Container[] = [], role: string): string[] =>
    items.flatMap((item) =>
      containers.flatMap((container) => [
        ...fillIn(container, 'requests', item.defaultRequest, role),
        ...fillIn(container, 'limits', item.default, role),
      ]),
    );
  const set = [...fill(spec.containers, 'container'), ...fill(spec.initContainers, 'init container')];
  if (set.length > 0)
    (metadata.annotations ??= {})['kubernetes.io/limit-ranger'] = `LimitRanger plugin set: ${set.join('; ')}`;
}

/** Applies a namespace's LimitRanges: defaults for containers, and bounds for containers, pods and claims. */
export function limitRanger({ storage }: Apiserver): Hook[] {
  const ranges = storage.mirror(LimitRange);
  const itemsFor = ({ request }: AdmissionRequest, type: string): LimitRangeItem[] =>
    ranges.inNamespace(request.namespace).flatMap(({ spec }) => spec.limits.filter((item) => item.type === type));

  function check(admission: AdmissionRequest, measures: Record<string, () => Amounts[]>): void {
    const found = Object.entries(measures).flatMap(([type, measure]) =>
      itemsFor(admission, type).flatMap((item) => measure().flatMap((amounts) => [...violations(item, amounts)])),
    );
    if (found.length > 0) throw refuse(admission, listReasons([...new Set(found)]));
  }

  function checkPod(pod: Pod, admission: AdmissionRequest): void {
    if (ranges.size === 0) return;
    check(admission, {
      Container: () =>
        [...pod.spec.containers, ...(pod.spec.initContainers ?? [])].map(({ resources }) => amountsOf(resources)),
      Pod: () => [{ requests: podRequests(pod), limits: podLimits(pod) }],
    });
  }

  return [
    mutating(Pod, CREATE, (pod, admission) => {
      if (ranges.size > 0) applyDefaults(pod, itemsFor(admission, 'Container'));
    }),
    validating(Pod, CREATE, checkPod),
    validating(Pod, { operations: ['UPDATE'], subresources: ['resize'] }, checkPod),
    validating(PersistentVolumeClaim, CREATE_OR_UPDATE, ({ spec }, admission) => {
      // A range that came later must not keep an unchanged claim from being bound or let go.
      if (admission.before?.spec.resources?.requests?.['storage'] === spec.resources?.requests?.['storage']) return;
      check(admission, { PersistentVolumeClaim: () => [amountsOf({ requests: spec.resources?.requests })] });
    }),
  ];
}
