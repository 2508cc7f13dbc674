import { type FieldError, fieldError } from './field-error.ts';
import type { Labels } from './label-selector.ts';
import { labelValueProblems, qualifiedNameProblems } from './names.ts';

const MAX_ANNOTATION_BYTES = 256 * 1024;

export function labelErrors(labels: Labels | undefined, path: string): FieldError[] {
  const errors: FieldError[] = [];
  for (const [key, value] of Object.entries(labels ?? {})) {
    for (const problem of qualifiedNameProblems(key)) errors.push(fieldError.invalid(path, key, problem));
    for (const problem of labelValueProblems(value)) errors.push(fieldError.invalid(path, value, problem));
  }
  return errors;
}

export function annotationErrors(annotations: Labels | undefined, path: string): FieldError[] {
  const errors: FieldError[] = [];
  let bytes = 0;
  for (const [key, value] of Object.entries(annotations ?? {})) {
    for (const problem of qualifiedNameProblems(key.toLowerCase())) errors.push(fieldError.invalid(path, key, problem));
    bytes += key.length + Buffer.byteLength(value);
  }
  if (bytes > MAX_ANNOTATION_BYTES) errors.push(fieldError.tooLong(path, MAX_ANNOTATION_BYTES));
  return errors;
}
