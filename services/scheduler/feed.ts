import { sameJson } from '#api/equal';
import type { KubeObject } from '#api/kind';
import {
  Namespace,
  Node,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  PodDisruptionBudget,
  Service,
  StorageClass,
} from '#api/kinds';
import type { Cache } from '#client/cache';
import type { Informers } from '#client/informers';
import type { Change } from './framework/plugin.ts';
import type { Planner, PlannerOptions } from './planner.ts';

export function watchObjects(informers: Informers): Pick<PlannerOptions, 'objects' | 'budgets'> {
  const objects = {
    services: informers.of(Service),
    namespaces: informers.of(Namespace),
    claims: informers.of(PersistentVolumeClaim),
    volumes: informers.of(PersistentVolume),
    storageClasses: informers.of(StorageClass),
  };
  return { objects, budgets: informers.of(PodDisruptionBudget) };
}

/** Tells the planner of the cluster, once all of it is known, and from then on of each change that matters. */
export async function feedPlanner(informers: Informers, planner: Planner): Promise<void> {
  const [nodes, pods] = [informers.of(Node), informers.of(Pod)];
  const { services, namespaces, claims, volumes, storageClasses } = watchObjects(informers).objects;
  await informers.synced();

  function relay<T extends KubeObject>(cache: Cache<T>, change: Change, visiblePart: (object: T) => unknown): void {
    cache.onChange((now, before) => {
      if (!sameJson(now && visiblePart(now), before && visiblePart(before))) planner.surroundingsChanged(change);
    });
  }
  const version = ({ metadata }: KubeObject): string => metadata.resourceVersion;
  relay(services, 'service-changed', ({ spec }) => spec.selector);
  relay(namespaces, 'namespace-changed', ({ metadata }) => metadata.labels);
  relay(claims, 'storage-changed', version);
  relay(volumes, 'storage-changed', version);
  relay(storageClasses, 'storage-changed', version);
  nodes.onChange((now, before) => planner.nodeChanged(now, before));
  pods.onChange((now, before) => planner.podChanged(now, before));
}
