import { sameJson } from '#api/equal';
import { PersistentVolume } from '#api/kinds';
import { isDeleting } from '#api/meta';
import { dnsLabelProblems, dnsSubdomainProblems } from '#api/names';
import { toTime } from '#api/time';
import type { PersistentVolumeSpec } from '#api/types';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, textColumn, UNSET, wideColumn } from '../columns.ts';
import { checkAccessModes } from '../pod-spec/claim-spec.ts';
import { applyDiskDefaults } from '../pod-spec/defaults.ts';
import { checkDisk, checkDriverName } from '../pod-spec/volumes.ts';
import { checking, type Field } from '../validation/field.ts';
import { noBackstepProblems } from '../validation/formats.ts';
import { checkPositiveAmount, roundUpToMillis } from '../validation/resource-lists.ts';
import { checkNodeSelector } from '../validation/selectors.ts';

/** Every other field of the spec is a kind of source. */
const SETTINGS = new Set([
  'capacity',
  'accessModes',
  'claimRef',
  'persistentVolumeReclaimPolicy',
  'storageClassName',
  'mountOptions',
  'volumeMode',
  'nodeAffinity',
  'volumeAttributesClassName',
]);
const CSI_SECRETS = [
  'controllerPublishSecretRef',
  'controllerExpandSecretRef',
  'nodePublishSecretRef',
  'nodeExpandSecretRef',
] as const;
const MODE_ABBREVIATIONS = {
  ReadWriteOnce: 'RWO',
  ReadOnlyMany: 'ROX',
  ReadWriteMany: 'RWX',
  ReadWriteOncePod: 'RWOP',
};

export const showAccessModes = (modes: readonly string[] = []): string =>
  Object.entries(MODE_ABBREVIATIONS)
    .flatMap(([mode, short]) => (modes.includes(mode) ? short : []))
    .join(',');

const sourcesOf = (spec: PersistentVolumeSpec): (keyof PersistentVolumeSpec)[] =>
  (Object.keys(spec) as (keyof PersistentVolumeSpec)[]).filter((key) => !SETTINGS.has(key));

function checkSource(spec: Field<PersistentVolumeSpec>): void {
  const member = spec.oneMember(sourcesOf(spec.value), 'volume type');
  if (member === 'csi') {
    checkDriverName(spec.at(member).at('driver').or(''));
    spec.at(member).at('volumeHandle').required();
    for (const key of CSI_SECRETS) {
      spec
        .at(member)
        .at(key)
        .ifSet((secret) => {
          secret.at('name').required().is(dnsSubdomainProblems);
          secret.at('namespace').required().is(dnsLabelProblems);
        });
    }
  } else if (member === 'local') {
    spec.at(member).at('path').required().is(noBackstepProblems);
    spec.at('nodeAffinity').required('Local volume requires node affinity');
  } else if (member) checkDisk(spec, 'PersistentVolumeSpec', member);
}

function checkSpec(spec: Field<PersistentVolumeSpec>): void {
  const { capacity = {}, hostPath, csi, volumeAttributesClassName } = spec.value;
  checkAccessModes(spec.at('accessModes'));
  spec.at('capacity').required();
  spec.child('capacity', Object.keys(capacity).join()).oneOf('storage');
  spec.at('capacity').eachEntry(checkPositiveAmount);
  const policy = spec.at('persistentVolumeReclaimPolicy');
  policy.oneOf('Delete', 'Recycle', 'Retain');
  if (policy.value === 'Recycle' && /^\/[/.]*$/.test(hostPath?.path ?? ''))
    policy.forbidden("may not be 'recycle' for a hostPath mount of '/'");
  spec
    .at('nodeAffinity')
    .ifSet((affinity) =>
      affinity.at('required').required('must specify required node constraints').ifSet(checkNodeSelector),
    );
  checkSource(spec);
  spec.at('storageClassName').is(dnsSubdomainProblems);
  spec.at('volumeMode').oneOf('Block', 'Filesystem');
  spec
    .at('volumeAttributesClassName')
    .ifSet((name) => name.required('an empty string is disallowed').is(dnsSubdomainProblems));
  if (volumeAttributesClassName !== undefined && !csi)
    spec.at('csi').missing('has to be specified when using volumeAttributesClassName');
}

function checkUpdate(volume: Field<PersistentVolume>, { spec: old }: PersistentVolume): void {
  const { spec } = volume.value;
  if ([...sourcesOf(spec), ...sourcesOf(old)].some((source) => !sameJson(spec[source], old[source]))) {
    volume.child('spec.persistentvolumesource').forbidden('spec.persistentvolumesource is immutable after creation');
  }
  if (old.volumeAttributesClassName && spec.volumeAttributesClassName === undefined) {
    volume.at('spec').at('volumeAttributesClassName').forbidden('may not be removed');
  }
  volume.child('volumeMode', spec.volumeMode).unchanged(old.volumeMode);
  if (old.nodeAffinity) volume.child('nodeAffinity', spec.nodeAffinity).unchanged(old.nodeAffinity);
}

export const persistentVolumes = defineResource(PersistentVolume, {
  shortNames: ['pv'],
  returnsDeleted: true,
  applyDefaults({ spec, status }) {
    spec.persistentVolumeReclaimPolicy ??= 'Retain';
    spec.volumeMode ??= 'Filesystem';
    status.phase ??= 'Pending';
    roundUpToMillis(spec.capacity);
    applyDiskDefaults(spec);
  },
  prepareCreate(volume, { nowMs }) {
    volume.status = { phase: 'Pending', lastPhaseTransitionTime: toTime(nowMs) };
  },
  validate: checking((volume, before) => {
    checkSpec(volume.at('spec'));
    if (before) checkUpdate(volume, before);
  }),
  status: {
    prepare({ status }, { status: old }, { nowMs }) {
      status.lastPhaseTransitionTime ??= old.lastPhaseTransitionTime;
      if (status.phase !== old.phase && status.lastPhaseTransitionTime === old.lastPhaseTransitionTime)
        status.lastPhaseTransitionTime = toTime(nowMs);
    },
  },
  columns: [
    textColumn('Capacity', ({ spec }) => spec.capacity?.storage ?? '0'),
    textColumn('Access Modes', ({ spec }) => showAccessModes(spec.accessModes)),
    textColumn('Reclaim Policy', ({ spec }) => spec.persistentVolumeReclaimPolicy ?? ''),
    textColumn('Status', (volume) => (isDeleting(volume) ? 'Terminating' : (volume.status.phase ?? ''))),
    textColumn('Claim', ({ spec: { claimRef } }) =>
      claimRef ? `${claimRef.namespace ?? ''}/${claimRef.name ?? ''}` : '',
    ),
    textColumn('StorageClass', ({ spec }) => spec.storageClassName ?? ''),
    textColumn('VolumeAttributesClass', ({ spec }) => spec.volumeAttributesClassName ?? UNSET),
    textColumn('Reason', ({ status }) => status.reason ?? ''),
    ageColumn,
    wideColumn('VolumeMode', ({ spec }) => spec.volumeMode ?? UNSET),
  ],
});
