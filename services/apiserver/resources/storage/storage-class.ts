import { sameJson } from '#api/equal';
import { fieldError } from '#api/field-error';
import { StorageClass } from '#api/kinds';
import { qualifiedNameProblems } from '#api/names';
import type { TopologySelectorTerm } from '#api/types';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, textColumn } from '../columns.ts';
import { checking, type Field } from '../validation/field.ts';
import { anyCaseQualifiedNameProblems } from '../validation/formats.ts';

const MAX_PARAMETERS = 512;
const MAX_PARAMETER_BYTES = 256 * 1024;

export function checkParameters(parameters: Field<Record<string, string> | undefined>): void {
  const entries = Object.entries(parameters.value ?? {});
  if (entries.some(([key]) => key === '')) parameters.holding('').invalid('field can not be empty.');
  if (entries.length > MAX_PARAMETERS) parameters.report(fieldError.tooLong(parameters.path, MAX_PARAMETERS));
  parameters.holding(entries.flat().join('')).maxBytes(MAX_PARAMETER_BYTES);
}

export function checkForbiddenChanges<T extends object>(
  object: Field<T>,
  before: T | undefined,
  ...keys: (keyof T & string)[]
): void {
  for (const key of keys) {
    if (before && !sameJson(object.value[key], before[key]))
      object.child(key).forbidden(`updates to ${key} are forbidden.`);
  }
}

function checkTopology(term: Field<TopologySelectorTerm>, terms: Set<string>): void {
  term.child('matchLabelExpressions', JSON.stringify(term.value.matchLabelExpressions ?? [])).unique(terms);
  const keys = new Set<string>();
  term.at('matchLabelExpressions').each((requirement) => {
    const values = new Set<string>();
    requirement.at('key').is(qualifiedNameProblems).unique(keys);
    requirement
      .at('values')
      .required()
      .each((value) => value.unique(values));
  });
}

export const storageClasses = defineResource(StorageClass, {
  shortNames: ['sc'],
  returnsDeleted: true,
  applyDefaults(storageClass) {
    storageClass.reclaimPolicy ??= 'Delete';
    storageClass.volumeBindingMode ??= 'Immediate';
  },
  validate: checking((storageClass, before) => {
    storageClass.at('provisioner').required().is(anyCaseQualifiedNameProblems);
    checkParameters(storageClass.at('parameters'));
    if (storageClass.value.reclaimPolicy) storageClass.at('reclaimPolicy').oneOf('Delete', 'Retain');
    storageClass.at('volumeBindingMode').oneOf('Immediate', 'WaitForFirstConsumer');
    // An empty term would allow nothing, so it counts as already there.
    const terms = new Set(['[]']);
    storageClass.at('allowedTopologies').each((term) => checkTopology(term, terms));
    checkForbiddenChanges(storageClass, before, 'parameters', 'provisioner', 'reclaimPolicy');
  }),
  immutable: ['volumeBindingMode'],
  // The name carries the mark of the default class.
  omitsNameColumn: true,
  columns: [
    { ...textColumn('Name', showName), format: 'name' },
    textColumn('Provisioner', ({ provisioner }) => provisioner),
    textColumn('ReclaimPolicy', ({ reclaimPolicy = '' }) => reclaimPolicy),
    textColumn('VolumeBindingMode', ({ volumeBindingMode = '' }) => volumeBindingMode),
    textColumn('AllowVolumeExpansion', ({ allowVolumeExpansion = false }) => allowVolumeExpansion),
    ageColumn,
  ],
});

function showName({ metadata: { name, annotations } }: StorageClass): string {
  return annotations?.['storageclass.kubernetes.io/is-default-class'] === 'true' ? `${name} (default)` : name;
}
