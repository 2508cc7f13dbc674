import type { PersistentVolume, PersistentVolumeClaim } from '#api/types';
import { selects } from './label-selector.ts';
import { isDeleting } from './meta.ts';
import { toUnits } from './quantity.ts';

/** On a claim that waits for its first consumer: the node that the scheduler chose for that pod. */
export const SELECTED_NODE_ANNOTATION = 'volume.kubernetes.io/selected-node';
/** The provisioner of a class whose volumes are made by hand. */
export const NO_PROVISIONER = 'kubernetes.io/no-provisioner';

const bytesOf = (volume: PersistentVolume): number => toUnits(volume.spec.capacity?.['storage']);

/** A `claimRef` with no uid reserves the volume for whichever claim has that name. */
export function isReservedFor({ spec: { claimRef } }: PersistentVolume, { metadata }: PersistentVolumeClaim): boolean {
  const sameName = claimRef?.name === metadata.name && claimRef.namespace === metadata.namespace;
  return sameName && (!claimRef.uid || claimRef.uid === metadata.uid);
}

export function satisfiesClaim(volume: PersistentVolume, { spec: wanted }: PersistentVolumeClaim): boolean {
  const offered = volume.spec;
  return (
    !isDeleting(volume) &&
    bytesOf(volume) >= toUnits(wanted.resources?.requests?.['storage']) &&
    (offered.storageClassName ?? '') === (wanted.storageClassName ?? '') &&
    offered.volumeMode === wanted.volumeMode &&
    (wanted.accessModes ?? []).every((mode) => offered.accessModes?.includes(mode))
  );
}

/** The unclaimed volumes that the claim could have, smallest first. */
export function freeVolumesFor(claim: PersistentVolumeClaim, volumes: readonly PersistentVolume[]): PersistentVolume[] {
  return volumes
    .filter((volume) => !volume.spec.claimRef && satisfiesClaim(volume, claim))
    .filter((volume) => selects(claim.spec.selector ?? {}, volume.metadata.labels))
    .sort((one, other) => bytesOf(one) - bytesOf(other));
}
