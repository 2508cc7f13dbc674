// Admission charges a quota as objects are created. This recounts it, which is how usage ever goes down.
import { sameJson } from '#api/equal';
import type { Kind, KubeObject } from '#api/kind';
import { PersistentVolumeClaim, Pod, ResourceQuota, Service } from '#api/kinds';
import { keyOf } from '#api/meta';
import { addQuantities, toNanos } from '#api/quantity';
import { quotaCountsKind, quotaUsage } from '#api/quota-usage';
import type { ResourceQuotaStatus } from '#api/types';
import { type Controller, planEach } from '../controller.ts';

export interface Holdings {
  readonly kind: Kind;
  readonly objects: readonly KubeObject[];
}

export function recount(quota: ResourceQuota, holdings: readonly Holdings[]): ResourceQuotaStatus {
  const { hard } = quota.spec;
  const used = new Map(Object.keys(hard ?? {}).map((name) => [name, '0']));
  for (const { kind, objects } of holdings) {
    for (const object of objects) {
      for (const [name, amount] of quotaUsage(quota, kind, object))
        used.set(name, addQuantities(used.get(name), amount));
    }
  }
  // The same amount can be spelled in several ways, depending on the order in which it was added up.
  for (const [name, stored] of Object.entries(quota.status.used ?? {})) {
    if (used.has(name) && toNanos(stored) === toNanos(used.get(name))) used.set(name, stored);
  }
  return { hard, used: hard && Object.fromEntries(used) };
}

export const quotaController: Controller = {
  name: 'resourcequota-controller',
  wire(context) {
    const { informers, catalog, client } = context;
    const quotas = informers.of(ResourceQuota);
    // What these cost depends on more than their metadata, so the catalog must have them whole.
    for (const kind of [Pod, Service, PersistentVolumeClaim]) informers.of<KubeObject>(kind);

    const runner = planEach(context, ResourceQuota, async (quota) => {
      await catalog.filled;
      const { namespace } = quota.metadata;
      const counted = catalog.collections.filter(({ kind }) => kind.namespaced && quotaCountsKind(quota, kind));
      const cached = counted.map(({ kind, cache }) => ({ kind, objects: cache.inNamespace(namespace) }));
      if (sameJson(recount(quota, cached), quota.status)) return {};
      // A cache may lack an object that has been charged. A list made now cannot, and a later charge fails this write.
      const listed = counted.map(async ({ kind }) => ({
        kind,
        objects: (await client.list(kind, { namespace })).items,
      }));
      return { status: recount(quota, await Promise.all(listed)) };
    });
    catalog.onChange((kind, now, before) => {
      if (quotas.size === 0) return;
      for (const quota of quotas.inNamespace((now ?? before)?.metadata.namespace)) {
        if (!quotaCountsKind(quota, kind)) continue;
        const [after, earlier] = [now, before].map((object) => object && [...quotaUsage(quota, kind, object)]);
        if (!sameJson(after, earlier)) runner.mark(keyOf(quota.metadata));
      }
    });
    return runner;
  },
};
