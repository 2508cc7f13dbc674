import { PersistentVolumeClaim, StorageClass } from '#api/kinds';
import { toNanos } from '#api/quantity';
import type { Apiserver } from '../../apiserver.ts';
import { type Hook, refuse, validating } from '../plugin.ts';

const sizeOf = (claim: PersistentVolumeClaim | undefined): bigint =>
  toNanos(claim?.spec.resources?.requests?.['storage']);

/** A claim may grow only if its class says that its volumes can. */
export const persistentVolumeClaimResize = ({ storage }: Apiserver): Hook[] => [
  validating(PersistentVolumeClaim, { operations: ['UPDATE'] }, (claim, admission) => {
    if (sizeOf(claim) <= sizeOf(admission.before)) return;
    if (storage.get(StorageClass, { name: claim.spec.storageClassName ?? '' })?.allowVolumeExpansion) return;
    throw refuse(
      admission,
      'only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize',
    );
  }),
];
