import { sameJson } from '#api/equal';
import { PersistentVolumeClaim } from '#api/kinds';
import { isDeleting } from '#api/meta';
import { toNanos } from '#api/quantity';
import type { PersistentVolumeClaimSpec } from '#api/types';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, textColumn, UNSET, wideColumn } from '../columns.ts';
import { checkClaimSpec } from '../pod-spec/claim-spec.ts';
import { applyClaimSpecDefaults } from '../pod-spec/defaults.ts';
import { wholeByteWarnings } from '../pod-spec/warnings.ts';
import { checking, type Field } from '../validation/field.ts';
import { checkAmount, roundUpToMillis } from '../validation/resource-lists.ts';
import { showAccessModes } from './persistent-volume.ts';

const OLD_CLASS_ANNOTATION = 'volume.beta.kubernetes.io/storage-class';

/** `dataSourceRef` replaces `dataSource`, which silently ignored all but claims and snapshots. Each fills in the other. */
function matchDataSources(spec: PersistentVolumeClaimSpec): void {
  if (spec.dataSourceRef?.namespace) delete spec.dataSourceRef;
  const { apiGroup = '', kind } = spec.dataSource ?? {};
  const isKnown =
    apiGroup === ''
      ? kind === 'PersistentVolumeClaim'
      : apiGroup === 'snapshot.storage.k8s.io' && kind === 'VolumeSnapshot';
  if (!isKnown && !spec.dataSourceRef) delete spec.dataSource;
  spec.dataSource ??= spec.dataSourceRef;
  spec.dataSourceRef ??= spec.dataSource;
}

function checkUpdate(spec: Field<PersistentVolumeClaimSpec>, { spec: old, status }: PersistentVolumeClaim): void {
  const { volumeName, storageClassName, volumeAttributesClassName, resources } = spec.value;
  const size = resources?.requests?.storage;
  const allowed = {
    ...old,
    volumeName: old.volumeName ?? volumeName,
    storageClassName: old.storageClassName ?? storageClassName,
    ...(status.phase === 'Bound' && {
      volumeAttributesClassName,
      resources: { ...old.resources, requests: resources?.requests && { ...old.resources?.requests, storage: size } },
    }),
  };
  if (!sameJson(spec.value, allowed)) {
    spec.forbidden(
      'spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims',
    );
  }
  // A request may be lowered to take back an expansion that failed, but a volume never shrinks.
  if (toNanos(size) < toNanos(old.resources?.requests?.storage) && toNanos(size) <= toNanos(status.capacity?.storage)) {
    spec.child('resources.requests.storage').forbidden('field can not be less than status.capacity');
  }
}

export const persistentVolumeClaims = defineResource(PersistentVolumeClaim, {
  shortNames: ['pvc'],
  returnsDeleted: true,
  applyDefaults({ spec, status }) {
    applyClaimSpecDefaults(spec);
    status.phase ??= 'Pending';
    roundUpToMillis(status.capacity);
  },
  prepareCreate(claim) {
    claim.status = { phase: 'Pending' };
    matchDataSources(claim.spec);
  },
  prepareUpdate: ({ spec }) => matchDataSources(spec),
  validate: checking((claim, before) => {
    checkClaimSpec(claim.at('spec'));
    if (!before) return;
    checkUpdate(claim.at('spec'), before);
    claim.child('volumeMode', claim.value.spec.volumeMode).unchanged(before.spec.volumeMode);
  }),
  warnings: ({ metadata, spec }) => [
    ...wholeByteWarnings(spec.resources, 'spec'),
    ...(metadata.annotations?.[OLD_CLASS_ANNOTATION] === undefined
      ? []
      : [
          `metadata.annotations[${OLD_CLASS_ANNOTATION}]: deprecated since v1.8; use "storageClassName" attribute instead`,
        ]),
  ],
  status: { validate: checking((claim) => claim.at('status').at('capacity').eachEntry(checkAmount)) },
  columns: [
    textColumn('Status', (claim) => (isDeleting(claim) ? 'Terminating' : (claim.status.phase ?? ''))),
    textColumn('Volume', ({ spec }) => spec.volumeName ?? ''),
    textColumn('Capacity', ({ spec, status }) => (spec.volumeName ? (status.capacity?.storage ?? '0') : '')),
    textColumn('Access Modes', ({ spec, status }) => (spec.volumeName ? showAccessModes(status.accessModes) : '')),
    textColumn('StorageClass', ({ spec }) => spec.storageClassName ?? ''),
    textColumn('VolumeAttributesClass', ({ spec }) => spec.volumeAttributesClassName ?? UNSET),
    ageColumn,
    wideColumn('VolumeMode', ({ spec }) => spec.volumeMode ?? UNSET),
  ],
});
