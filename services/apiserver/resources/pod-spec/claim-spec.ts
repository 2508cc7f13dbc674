import { dnsLabelProblems, dnsSubdomainProblems } from '#api/names';
import type { PersistentVolumeClaimSpec, TypedObjectReference } from '#api/types';
import type { Field } from '../validation/field.ts';
import { checkPositiveAmount } from '../validation/resource-lists.ts';
import { checkLabelSelector } from '../validation/selectors.ts';

const ACCESS_MODES = ['ReadOnlyMany', 'ReadWriteMany', 'ReadWriteOnce', 'ReadWriteOncePod'];

export function checkAccessModes(modes: Field<string[] | undefined>): void {
  const listed = modes.required('at least 1 access mode is required').value ?? [];
  for (const mode of listed) modes.holding(mode).oneOf(...ACCESS_MODES);
  const hasOthers = listed.some((mode) => mode !== 'ReadWriteOncePod' && ACCESS_MODES.includes(mode));
  if (hasOthers && listed.includes('ReadWriteOncePod'))
    modes.forbidden('may not use ReadWriteOncePod with other access modes');
}

function checkDataSource(source: Field<TypedObjectReference>): void {
  source.at('name').required();
  source.at('kind').required();
  if (source.value.apiGroup) source.at('apiGroup').is(dnsSubdomainProblems);
  else if (source.value.kind !== 'PersistentVolumeClaim') {
    source.invalid("must be 'PersistentVolumeClaim' when referencing the default apiGroup");
  }
  if (source.value.namespace) source.at('namespace').is(dnsLabelProblems);
}

/** For a PersistentVolumeClaim, and for the templates of one in a pod and a StatefulSet. */
export function checkClaimSpec(spec: Field<PersistentVolumeClaimSpec>): void {
  const { resources, dataSource, dataSourceRef, storageClassName, volumeAttributesClassName } = spec.value;
  checkAccessModes(spec.at('accessModes'));
  checkLabelSelector(spec.at('selector'));
  checkPositiveAmount(spec.child('resources[storage]', resources?.requests?.storage).required());
  if (storageClassName) spec.at('storageClassName').is(dnsSubdomainProblems);
  if (volumeAttributesClassName) spec.at('volumeAttributesClassName').is(dnsSubdomainProblems);
  spec.at('volumeMode').oneOf('Block', 'Filesystem');
  spec.at('dataSource').ifSet(checkDataSource);
  spec.at('dataSourceRef').ifSet(checkDataSource);
  if (
    dataSource &&
    dataSourceRef &&
    (['apiGroup', 'kind', 'name'] as const).some((key) => dataSource[key] !== dataSourceRef[key])
  ) {
    spec.holding(dataSource).invalid('dataSource must match dataSourceRef');
  }
}
