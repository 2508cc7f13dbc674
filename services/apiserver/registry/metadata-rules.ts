import { type FieldError, fieldError } from '#api/field-error';
import { annotationErrors, labelErrors } from '#api/label-validation';
import { dnsLabelProblems, type NameRule, pathSegmentProblems, qualifiedNameProblems } from '#api/names';
import type { ObjectMeta, OwnerReference } from '#api/types';

export const ORPHAN = 'orphan';
export const FOREGROUND = 'foregroundDeletion';

const asErrors = (path: string, value: string, problems: string[]): FieldError[] =>
  problems.map((problem) => fieldError.invalid(path, value, problem));

/** The name is part of a key in etcd and of a URL, so it is a path segment whatever the kind allows. */
export function nameErrors({ name, generateName, namespace }: ObjectMeta, rule: NameRule): FieldError[] {
  if (!name) return [fieldError.required('metadata.name', 'name or generateName is required')];
  const problems = rule(name);
  return [
    ...(generateName ? asErrors('metadata.generateName', generateName, rule(generateName.replace(/.-$/, 'a'))) : []),
    ...asErrors('metadata.name', name, problems.length > 0 ? problems : pathSegmentProblems(name)),
    ...(namespace === undefined ? [] : asErrors('metadata.namespace', namespace, dnsLabelProblems(namespace))),
  ];
}

function ownerErrors(owners: OwnerReference[]): FieldError[] {
  const path = 'metadata.ownerReferences';
  const errors = owners.flatMap((owner) =>
    (['apiVersion', 'kind', 'name', 'uid'] as const)
      .filter((field) => !owner[field])
      .map((field) =>
        fieldError.invalid(`${path}.${field}`, '', `${field === 'apiVersion' ? 'version' : field} must not be empty`),
      ),
  );
  if (owners.filter((owner) => owner.controller).length > 1) {
    errors.push(fieldError.invalid(path, owners, 'Only one reference can have Controller set to true'));
  }
  return errors;
}

function finalizerErrors(finalizers: string[], before: ObjectMeta | undefined, custom: boolean): FieldError[] {
  const path = 'metadata.finalizers';
  const errors = finalizers.flatMap((finalizer) => asErrors(path, finalizer, qualifiedNameProblems(finalizer)));
  for (const [index, finalizer] of finalizers.entries()) {
    if (custom || finalizer.includes('/') || ['kubernetes', ORPHAN, FOREGROUND].includes(finalizer)) continue;
    errors.push(
      fieldError.invalid(
        `${path}[${index}]`,
        finalizer,
        'name is neither a standard finalizer name nor is it fully qualified',
      ),
    );
  }
  if (finalizers.includes(ORPHAN) && finalizers.includes(FOREGROUND)) {
    errors.push(fieldError.invalid(path, finalizers, `finalizer ${ORPHAN} and ${FOREGROUND} cannot be both set`));
  }
  const added = before?.deletionTimestamp
    ? finalizers.filter((finalizer) => !before.finalizers?.includes(finalizer))
    : [];
  if (added.length > 0) {
    const why = `no new finalizers can be added if the object is being deleted, found new finalizers ${JSON.stringify(added)}`;
    errors.push(fieldError.forbidden(path, why));
  }
  return errors;
}

const FIXED_FIELDS = ['name', 'namespace', 'uid', 'deletionTimestamp', 'deletionGracePeriodSeconds'] as const;

/** What holds for the metadata of every kind. */
export function metadataErrors(metadata: ObjectMeta, before: ObjectMeta | undefined, custom: boolean): FieldError[] {
  const changed = before ? FIXED_FIELDS.filter((field) => metadata[field] !== before[field]) : [];
  return [
    ...changed.map((field) => fieldError.invalid(`metadata.${field}`, metadata[field], 'field is immutable')),
    ...labelErrors(metadata.labels, 'metadata.labels'),
    ...annotationErrors(metadata.annotations, 'metadata.annotations'),
    ...ownerErrors(metadata.ownerReferences ?? []),
    ...finalizerErrors(metadata.finalizers ?? [], before, custom),
  ];
}
