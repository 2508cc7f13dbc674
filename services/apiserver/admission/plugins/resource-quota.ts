import { qualifiedName } from '#api/errors';
import { type Pod, ResourceQuota } from '#api/kinds';
import { lookUp } from '#api/meta';
import { addQuantities, toNanos } from '#api/quantity';
import { quotaCountsKind, quotaCovers, quotaUsage, type Usage } from '#api/quota-usage';
import type { Apiserver } from '../../apiserver.ts';
import type { AdmissionRequest } from '../../pipeline.ts';
import { type Hook, refuse } from '../plugin.ts';

const COMPUTE = /^(?:(requests|limits)\.)?(cpu|memory)$/;

/** A container that does not say how much CPU or memory it takes could take any amount, uncounted. */
function unstatedNeeds({ spec: { hard = {} } }: ResourceQuota, { spec }: Pod): string[] {
  return Object.keys(hard)
    .sort()
    .flatMap((name) => {
      const [, prefix, resource] = COMPUTE.exec(name) ?? [];
      const side = prefix === 'limits' ? 'limits' : 'requests';
      if (!resource || spec.resources?.[side]?.[resource] !== undefined) return [];
      const silent = [...spec.containers, ...(spec.initContainers ?? [])].filter(
        ({ resources }) => resources?.[side]?.[resource] === undefined,
      );
      return silent.length > 0 ? [`${name} for: ${silent.map((container) => container.name).join(',')}`] : [];
    });
}

/** Only growth is charged. What is given back is found by the controller-manager's recount. */
function growth(now: Usage, before: Usage | undefined): Usage {
  const changes = [...now].map(
    ([name, amount]) => [name, addQuantities(amount, `-${before?.get(name) ?? 0}`)] as const,
  );
  return new Map(changes.filter(([, amount]) => toNanos(amount) > 0n));
}

/** Adds to the quota's usage, or says why that cannot be. */
export function charge({ metadata, spec, status }: ResourceQuota, wanted: Usage): string | undefined {
  const { used = {} } = status;
  const names = [...wanted.keys()].sort();
  const uncounted = names.filter((name) => lookUp(used, name) === undefined);
  if (uncounted.length > 0) return `status unknown for quota: ${metadata.name}, resources: ${uncounted.join(',')}`;
  const after = Object.fromEntries(names.map((name) => [name, addQuantities(used[name], wanted.get(name))]));
  const exceeded = names.filter((name) => toNanos(after[name]) > toNanos(spec.hard?.[name]));
  if (exceeded.length === 0) {
    status.used = { ...used, ...after };
    return undefined;
  }
  const show = (amounts: Record<string, string> = {}): string =>
    exceeded.map((name) => `${name}=${amounts[name]}`).join(',');
  return `exceeded quota: ${metadata.name}, requested: ${show(Object.fromEntries(wanted))}, used: ${show(used)}, limited: ${show(spec.hard)}`;
}

function chargeWrite(quota: ResourceQuota, admission: AdmissionRequest): void {
  const { request, object, before, transaction } = admission;
  if (!object || !quotaCountsKind(quota, request) || !quotaCovers(quota, request, object)) return;
  const unstated = !before && qualifiedName(request) === 'pods' ? unstatedNeeds(quota, object as Pod) : [];
  if (unstated.length > 0)
    throw refuse(admission, `failed quota: ${quota.metadata.name}: must specify ${unstated.join('; ')}`);
  const wanted = growth(quotaUsage(quota, request, object), before && quotaUsage(quota, request, before));
  if (wanted.size === 0) return;
  transaction?.edit(ResourceQuota, quota.metadata, (current) => {
    const problem = charge(current, wanted);
    if (problem) throw refuse(admission, problem);
  });
}

/**
 * Charges a write to its namespace's quotas. The new usage commits in the same etcd transaction as the object, on
 * condition that the quota has not changed, so neither concurrent writes nor several apiservers can exceed it.
 */
export function resourceQuota({ storage }: Apiserver): Hook[] {
  const quotas = storage.mirror(ResourceQuota);
  return [
    {
      stage: 'validate',
      applies: ({ request: { namespace, resource, subresource } }) =>
        quotas.size > 0 &&
        namespace !== '' &&
        resource !== 'namespaces' &&
        (subresource === '' || subresource === 'resize'),
      run(admission) {
        for (const quota of quotas.inNamespace(admission.request.namespace)) chargeWrite(quota, admission);
      },
    },
  ];
}
