// Volumes of the two built-in classes are folders. The kubelet makes one on first use, and a pod deletes it.
import { posix } from 'node:path';
import type { Draft } from '#api/kind';
import { type Node, PersistentVolume, type PersistentVolumeClaim, Pod, StorageClass } from '#api/kinds';
import { controlledBy, isDeleting, lookUp } from '#api/meta';
import type { ObjectReference } from '#api/types';
import { create, remove, type Write } from '#client/plan';
import { type Controller, provide } from '../controller.ts';
import type { Flags } from '../flags.ts';

export type Folders = Pick<Flags, 'local-volume-dir' | 'shared-volume-dir' | 'volume-helper-image'>;

const LOCAL = 'pinnace.dev/local';
const SHARED = 'pinnace.dev/shared';
const PROVISIONED_BY = 'pv.kubernetes.io/provisioned-by';
const HOME_NODE = 'pinnace.dev/node';
const HOSTNAME = 'kubernetes.io/hostname';
const IS_DEFAULT = 'storageclass.kubernetes.io/is-default-class';
/** Keeps a volume until its data is gone, whichever of it and its claim is deleted first. */
export const DATA_FINALIZER = 'pinnace.dev/volume-data';
export const HELPER_NAMESPACE = 'kube-system';

export const isDefaultClass = ({ metadata }: StorageClass): boolean =>
  lookUp(metadata.annotations, IS_DEFAULT) === 'true';
export const isBuiltIn = (provisioner: string | undefined): boolean => provisioner === LOCAL || provisioner === SHARED;
export const provisionerOf = ({ metadata }: PersistentVolume): string | undefined =>
  lookUp(metadata.annotations, PROVISIONED_BY);
export const homeNodeOf = ({ metadata }: PersistentVolume): string | undefined =>
  lookUp(metadata.annotations, HOME_NODE);

export const storageClasses: Controller['wire'] = (context) =>
  provide(context, StorageClass, (existing) => {
    const annotations = { [IS_DEFAULT]: String(!existing.some(isDefaultClass)) };
    const local = {
      metadata: { name: 'local', annotations },
      provisioner: LOCAL,
      volumeBindingMode: 'WaitForFirstConsumer' as const,
    };
    return context.flags['shared-volume-dir']
      ? [local, { metadata: { name: 'shared' }, provisioner: SHARED }]
      : [local];
  });

const parentFolder = (folders: Folders, nodeName: string | undefined): string | undefined =>
  nodeName ? posix.join(folders['local-volume-dir'], nodeName) : folders['shared-volume-dir'];

export interface Order {
  readonly claim: PersistentVolumeClaim;
  readonly claimRef: ObjectReference;
  readonly storageClass: StorageClass;
  /** The one that the scheduler chose for the claim's first pod. */
  readonly node: Node | undefined;
}

/** A volume for the claim, or why there can be none. Its name follows from the claim's uid, so there is never a second. */
export function draftVolume(
  folders: Folders,
  { claim, claimRef, storageClass, node }: Order,
): Draft<PersistentVolume> | string {
  const { provisioner, reclaimPolicy } = storageClass;
  const { accessModes, resources, volumeMode, selector, dataSourceRef, dataSource } = claim.spec;
  if (volumeMode === 'Block' || selector || dataSource || dataSourceRef)
    return `${provisioner} makes only empty folders: no block devices, selectors or data sources`;
  if (provisioner === LOCAL && !node) return `a class of ${LOCAL} needs volumeBindingMode WaitForFirstConsumer`;
  const home = provisioner === LOCAL ? node?.metadata : undefined;
  const parent = parentFolder(folders, home?.name);
  if (!parent) return 'the nodes share no folder: the controller-manager has no --shared-volume-dir';

  const name = `pvc-${claim.metadata.uid}`;
  const annotations = { [PROVISIONED_BY]: provisioner, ...(home && { [HOME_NODE]: home.name }) };
  const atHome = home && {
    key: HOSTNAME,
    operator: 'In' as const,
    values: [lookUp(home.labels, HOSTNAME) ?? home.name],
  };
  return {
    metadata: { name, annotations, finalizers: [DATA_FINALIZER] },
    spec: {
      capacity: { storage: resources?.requests?.['storage'] ?? '0' },
      accessModes,
      volumeMode,
      storageClassName: storageClass.metadata.name,
      persistentVolumeReclaimPolicy: reclaimPolicy,
      claimRef,
      hostPath: { path: posix.join(parent, name), type: 'DirectoryOrCreate' },
      nodeAffinity: atHome && { required: { nodeSelectorTerms: [{ matchExpressions: [atHome] }] } },
    },
  };
}

export const helperName = ({ metadata }: PersistentVolume): string => `delete-volume-${metadata.uid}`;

/**
 * The next step in deleting a volume's folder, or `done`. The path is worked out afresh and not read from the volume,
 * so that nothing outside the volumes' own folder can be deleted.
 */
export function deleteData(folders: Folders, volume: PersistentVolume, helper: Pod | undefined): Write[] | 'done' {
  const nodeName = homeNodeOf(volume);
  const path = parentFolder(folders, nodeName);
  if (!path || helper?.status.phase === 'Succeeded') return 'done';
  if (helper) return helper.status.phase === 'Failed' && !isDeleting(helper) ? [remove(Pod, helper)] : [];
  const metadata = {
    namespace: HELPER_NAMESPACE,
    name: helperName(volume),
    ownerReferences: [controlledBy(PersistentVolume, volume)],
    // A simulated container would otherwise run for ever.
    annotations: { 'simulated.pinnace.dev/exit-code': '0' },
  };
  const container = {
    name: 'delete',
    image: folders['volume-helper-image'],
    command: ['rm', '-rf', `/volumes/${volume.metadata.name}`],
    volumeMounts: [{ name: 'volumes', mountPath: '/volumes' }],
  };
  const spec = {
    nodeName,
    tolerations: nodeName ? [{ operator: 'Exists' as const }] : undefined,
    restartPolicy: 'OnFailure' as const,
    automountServiceAccountToken: false,
    containers: [container],
    volumes: [{ name: 'volumes', hostPath: { path, type: 'DirectoryOrCreate' as const } }],
  };
  return [create(Pod, { metadata, spec })];
}
