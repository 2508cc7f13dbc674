import { annotationErrors } from '#api/label-validation';
import { dnsLabelProblems, dnsSubdomainProblems, type NameRule } from '#api/names';
import { toNanos } from '#api/quantity';
import { schemaNamed } from '#api/schema/schema';
import type {
  DownwardAPIVolumeFile,
  EphemeralVolumeSource,
  HostPathVolumeSource,
  KeyToPath,
  NFSVolumeSource,
  PersistentVolumeSpec,
  ProjectedVolumeSource,
  Volume,
} from '#api/types';
import type { Field } from '../validation/field.ts';
import { innerPathProblems, noBackstepProblems } from '../validation/formats.ts';
import { checkLabels } from '../validation/selectors.ts';
import { checkClaimSpec } from './claim-spec.ts';
import { checkFieldRef, checkResourceRef, FIELDS_FOR_FILES } from './environment.ts';

const HOST_PATH_TYPES = [
  '',
  'BlockDevice',
  'CharDevice',
  'Directory',
  'DirectoryOrCreate',
  'File',
  'FileOrCreate',
  'Socket',
];

/** The kubelet keeps its own files in such a volume under names that start with two dots. */
const filePathProblems: NameRule = (path) => [
  ...innerPathProblems(path),
  ...(/^\.\.[^/]/.test(path) ? ["must not start with '..'"] : []),
];

const checkMode = (mode: Field<number | undefined>): void =>
  mode.must((bits) => bits >= 0 && bits <= 0o777, 'must be a number between 0 and 0777 (octal), both inclusive');

function checkItem(item: Field<KeyToPath>): void {
  item.at('key').required();
  item.at('path').required().is(filePathProblems);
  checkMode(item.at('mode'));
}

function checkDownwardFile(file: Field<DownwardAPIVolumeFile>): void {
  const { fieldRef, resourceFieldRef } = file.value;
  file.at('path').required().is(filePathProblems);
  checkMode(file.at('mode'));
  if (fieldRef) {
    checkFieldRef(file.child('fieldRef', fieldRef), FIELDS_FOR_FILES);
    if (resourceFieldRef) file.invalid('fieldRef and resourceFieldRef can not be specified simultaneously');
  } else if (resourceFieldRef) {
    const ref = file.child('resourceFieldRef', resourceFieldRef);
    if (ref.at('containerName').required().value !== undefined) checkResourceRef(ref);
  } else file.missing('one of fieldRef and resourceFieldRef is required');
}

function checkDownwardFiles(source: Field<{ items?: DownwardAPIVolumeFile[] } | undefined>): void {
  for (const file of source.value?.items ?? []) checkDownwardFile(source.holding(file));
}

function checkProjected(projected: Field<ProjectedVolumeSource>): void {
  checkMode(projected.at('defaultMode'));
  const paths = new Set<string>();
  projected.at('sources').each((source) => {
    for (const kind of ['secret', 'configMap'] as const) {
      source.at(kind).ifSet((object) => {
        object.at('name').required();
        object.at('items').each(checkItem);
      });
    }
    checkDownwardFiles(source.at('downwardAPI'));
    source.at('serviceAccountToken').ifSet((token) => {
      token.at('expirationSeconds').between(600, 2 ** 32);
      projected.child('path', token.value.path).required().is(filePathProblems);
    });
    const { secret, configMap, downwardAPI } = source.value;
    for (const { path } of (secret ?? configMap ?? downwardAPI)?.items ?? []) {
      if (paths.has(path)) projected.holding(path).invalid('conflicting duplicate paths');
      if (path !== '') paths.add(path);
    }
    if (Object.keys(source.value).length > 1) source.forbidden('may not specify more than 1 volume type per source');
  });
}

function checkEphemeral(source: Field<EphemeralVolumeSource>): void {
  source
    .at('volumeClaimTemplate')
    .required()
    .ifSet((template) => {
      const metadata = template.at('metadata');
      checkLabels(metadata.at('labels'));
      metadata.at('annotations').reportFrom(annotationErrors);
      for (const key in metadata.value) {
        if (key !== 'labels' && key !== 'annotations') metadata.child(key).forbidden('cannot be set');
      }
      checkClaimSpec(template.at('spec'));
    });
}

function checkHostPath(source: Field<HostPathVolumeSource>): void {
  if (source.at('path').required().is(noBackstepProblems).value) source.at('type').oneOf(...HOST_PATH_TYPES);
}

function checkNfs(source: Field<NFSVolumeSource>): void {
  source.at('server').required();
  source.at('path').must((path) => path.startsWith('/'), 'must be an absolute path');
  source.at('path').required();
}

export function checkDriverName(name: Field<string>): void {
  name.holding(name.value.toLowerCase()).maxBytes(63).is(dnsSubdomainProblems).required();
}

/** Of a vendor's disk, which no node here mounts, only what the schema requires is checked. */
function checkRequiredFields(source: Field<Record<string, unknown>>, type: string, member: string): void {
  const schema = schemaNamed(type).fields.get(member)?.schema;
  if (schema?.type !== 'object') return;
  for (const [name, field] of schema.fields) {
    if (field.zero === 'sent' && field.schema.type !== 'int32') source.at(name).required();
  }
}

/** The sources that a pod's volume and a PersistentVolume have in common. */
export function checkDisk(owner: Field<Volume | PersistentVolumeSpec>, type: string, member: string): void {
  if (member === 'hostPath') owner.at(member).ifSet(checkHostPath);
  else if (member === 'nfs') owner.at(member).ifSet(checkNfs);
  else checkRequiredFields(owner.child(member, Reflect.get(owner.value, member)), type, member);
}

function checkSource(volume: Field<Volume>): void {
  const members = (Object.keys(volume.value) as (keyof Volume)[]).filter((key) => key !== 'name');
  const member = volume.oneMember(members, 'volume type');
  switch (member) {
    case undefined:
      return;
    case 'emptyDir':
      if (toNanos(volume.value.emptyDir?.sizeLimit) >= 0n) return;
      return volume.at(member).at('sizeLimit').forbidden('SizeLimit field must be a valid resource quantity');
    case 'secret':
    case 'configMap':
      (member === 'secret' ? volume.at(member).at('secretName') : volume.at(member).at('name')).required();
      checkMode(volume.at(member).at('defaultMode'));
      return volume.at(member).at('items').each(checkItem);
    case 'downwardAPI':
      checkMode(volume.at(member).at('defaultMode'));
      return checkDownwardFiles(volume.at(member));
    case 'projected':
      return volume.at(member).ifSet(checkProjected);
    case 'ephemeral':
      return volume.at(member).ifSet(checkEphemeral);
    case 'csi':
      return checkDriverName(volume.at(member).at('driver').or(''));
    default:
      return checkDisk(volume, 'Volume', member);
  }
}

/** Gives the volumes that containers may refer to. */
export function checkVolumes(volumes: Field<Volume[] | undefined>): Map<string, Volume> {
  const usable = new Map<string, Volume>();
  volumes.each((volume) => {
    const faultsBefore = volume.faultCount;
    checkSource(volume);
    volume.at('name').required().is(dnsLabelProblems);
    if (usable.has(volume.value.name)) volume.at('name').duplicate();
    if (volume.faultCount === faultsBefore) usable.set(volume.value.name, volume.value);
  });
  return usable;
}
