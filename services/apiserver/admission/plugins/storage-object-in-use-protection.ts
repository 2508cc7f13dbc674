import type { Kind } from '#api/kind';
import { PersistentVolume, PersistentVolumeClaim } from '#api/kinds';
import { CREATE, type Hook, mutating } from '../plugin.ts';

const protect = (kind: Kind, finalizer: string): Hook =>
  mutating(kind, CREATE, ({ metadata }) => {
    if (!metadata.finalizers?.includes(finalizer)) (metadata.finalizers ??= []).push(finalizer);
  });

/** A deleted claim or volume stays while it is in use. The controller-manager removes the finalizer after that. */
export const storageObjectInUseProtection = (): Hook[] => [
  protect(PersistentVolumeClaim, 'kubernetes.io/pvc-protection'),
  protect(PersistentVolume, 'kubernetes.io/pv-protection'),
];
