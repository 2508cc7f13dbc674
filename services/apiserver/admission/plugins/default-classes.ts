import type { KubeObject } from '#api/kind';
import { Ingress, IngressClass, PersistentVolumeClaim, StorageClass } from '#api/kinds';
import type { Cache } from '#client/cache';
import type { Apiserver } from '../../apiserver.ts';
import { CREATE, type Hook, mutating } from '../plugin.ts';

/** Of several defaults the newest counts, so that a new one can be marked before the old one is unmarked. */
function defaultName<T extends KubeObject>(classes: Cache<T>, annotation: string): string | undefined {
  return classes
    .list()
    .map(({ metadata }) => metadata)
    .filter(({ annotations }) => annotations?.[annotation] === 'true')
    .sort(
      (one, other) =>
        other.creationTimestamp.localeCompare(one.creationTimestamp) || one.name.localeCompare(other.name),
    )[0]?.name;
}

/** Gives a claim that names no class the default one. The empty name is a choice: it asks for a volume without a class. */
export function defaultStorageClass({ storage }: Apiserver): Hook[] {
  const classes = storage.mirror(StorageClass);
  return [
    mutating(PersistentVolumeClaim, CREATE, ({ metadata, spec }) => {
      if (metadata.annotations?.['volume.beta.kubernetes.io/storage-class'] !== undefined) return;
      spec.storageClassName ??= defaultName(classes, 'storageclass.kubernetes.io/is-default-class');
    }),
  ];
}

export function defaultIngressClass({ storage }: Apiserver): Hook[] {
  const classes = storage.mirror(IngressClass);
  return [
    mutating(Ingress, CREATE, ({ metadata, spec }) => {
      if (metadata.annotations?.['kubernetes.io/ingress.class'] !== undefined) return;
      spec.ingressClassName ??= defaultName(classes, 'ingressclass.kubernetes.io/is-default-class');
    }),
  ];
}
