// Checks a value against a JSON Schema. The messages are upstream's, since operators' tests match on them.
import { stringifyJson } from '#api/codec/json';
import { sameJson } from '#api/equal';
import { type FieldError, fieldError } from '#api/field-error';
import { isObject, type JsonObject, jsonTypeOf } from '#api/json-value';
import { annotationErrors, labelErrors } from '#api/label-validation';
import { lookUp } from '#api/meta';
import type { JSONSchemaProps, ObjectMeta } from '#api/types';
import type { Budget } from '../../cel/budget.ts';
import { patternFor } from '../../cel/regex.ts';
import { hasFormat } from '../../cel/string-formats.ts';
import { below, keysOfItem, type Place, placesIn } from './walk.ts';

const MAX_ERRORS = 200;

/** A value that an update leaves as it was is not checked again, so a stricter schema does not freeze older objects. */
export function constraintErrors(place: Place, budget: Budget): FieldError[] {
  budget.spend(1);
  if (place.old !== undefined && sameJson(place.value, place.old)) return [];
  const errors = ownErrors(place, budget);
  for (const child of placesIn(place)) {
    if (errors.length >= MAX_ERRORS) break;
    errors.push(...constraintErrors(child, budget));
  }
  return errors;
}

function ownErrors(place: Place, budget: Budget): FieldError[] {
  const { schema, value, path } = place;
  if (value === null && schema.nullable) return [];
  const types = schema['x-kubernetes-int-or-string'] ? 'integer,string' : schema.type;
  if (types && !types.split(',').some((type) => hasType(value, type)))
    return [wrongType(path, types, jsonTypeOf(value))];

  const errors = junctionErrors(place, budget);
  if (typeof value === 'string') errors.push(...stringErrors(place, value, budget));
  else if (typeof value === 'number' || typeof value === 'bigint') errors.push(...numberErrors(place, value));
  else if (Array.isArray(value)) errors.push(...listErrors(place, value, budget));
  else if (isObject(value)) errors.push(...objectErrors(place, value, budget));
  budget.spend((schema.enum?.length ?? 0) / 10);
  if (schema.enum && !schema.enum.some((choice) => sameJson(choice, value))) {
    const choices = schema.enum.map((choice) => (typeof choice === 'string' ? choice : stringifyJson(choice)));
    errors.push(fieldError.notSupported(path, value, choices));
  }
  return errors;
}

function hasType(value: unknown, type: string): boolean {
  const actual = jsonTypeOf(value);
  return actual === type || (actual === 'integer' && type === 'number');
}

function wrongType(path: string, expected: string, found: string): FieldError {
  return {
    type: 'TypeInvalid',
    path,
    value: found,
    detail: `${path} in body must be of type ${expected}: ${JSON.stringify(found)}`,
  };
}

function should({ path }: Place, value: unknown, what: string): FieldError {
  return fieldError.invalid(path, value, `${path} in body should ${what}`);
}

function stringErrors(place: Place, text: string, budget: Budget): FieldError[] {
  const {
    schema: { minLength = 0, maxLength = Infinity, pattern, format },
    path,
  } = place;
  budget.spend(text.length / 10);
  // In characters, of which JavaScript counts some twice.
  const length = text.replace(/[\uDC00-\uDFFF]/g, '').length;
  if (length > maxLength) return [fieldError.tooLong(path, maxLength)];
  if (length < minLength) return [should(place, text, `be at least ${minLength} chars long`)];
  if (pattern && !patternFor(text, pattern, budget).test(text)) return [should(place, text, `match '${pattern}'`)];
  return format && !hasFormat(text, format) ? [wrongType(path, format, text)] : [];
}

function numberErrors(place: Place, number: number | bigint): FieldError[] {
  const { minimum = -Infinity, maximum = Infinity, exclusiveMinimum, exclusiveMaximum, multipleOf } = place.schema;
  const quotient = Number(number) / (multipleOf ?? 1);
  const problems = [
    exclusiveMinimum
      ? number <= minimum && `be greater than ${minimum}`
      : number < minimum && `be greater than or equal to ${minimum}`,
    exclusiveMaximum
      ? number >= maximum && `be less than ${maximum}`
      : number > maximum && `be less than or equal to ${maximum}`,
    // 0.3 is a multiple of 0.1, though floats disagree in their last digit.
    multipleOf && Math.abs(quotient - Math.round(quotient)) > 1e-9 && `be a multiple of ${multipleOf}`,
  ];
  return problems.flatMap((problem) => (problem ? [should(place, number, problem)] : []));
}

function listErrors(place: Place, list: unknown[], budget: Budget): FieldError[] {
  const { schema, path } = place;
  const { minItems = 0, maxItems = Infinity, 'x-kubernetes-list-type': listType = 'atomic' } = schema;
  if (list.length > maxItems) return [fieldError.tooMany(path, list.length, maxItems)];
  if (list.length < minItems) return [should(place, list.length, `have at least ${minItems} items`)];
  if (listType === 'atomic') return [];
  budget.spend(list.length);
  const seen = new Set<string>();
  const repeats = list.flatMap((item, index) => {
    const identity = listType === 'map' ? keysOfItem(schema, item) : item;
    const isNew = seen.size < seen.add(stringifyJson(identity)).size;
    return isNew ? [] : [fieldError.duplicate(`${path}[${index}]`, identity)];
  });
  return repeats.slice(0, MAX_ERRORS);
}

function objectErrors(place: Place, object: JsonObject, budget: Budget): FieldError[] {
  const { schema, path } = place;
  const { minProperties = 0, maxProperties = Infinity, required = [] } = schema;
  const count = Object.keys(object).length;
  budget.spend(count + required.length);
  const isResource = schema['x-kubernetes-embedded-resource'];
  const missing = [...required, ...(isResource ? ['apiVersion', 'kind'] : [])].filter(
    (key) => lookUp(object, key) === undefined,
  );
  const { labels, annotations } = ((isResource && object['metadata']) || {}) as ObjectMeta;
  return [
    ...(count > maxProperties ? [fieldError.tooMany(path, count, maxProperties)] : []),
    ...(count < minProperties ? [should(place, count, `have at least ${minProperties} properties`)] : []),
    ...missing.slice(0, MAX_ERRORS).map((key) => fieldError.required(below(path, key))),
    ...labelErrors(labels, below(path, 'metadata.labels')).slice(0, MAX_ERRORS),
    ...annotationErrors(annotations, below(path, 'metadata.annotations')).slice(0, MAX_ERRORS),
  ];
}

function junctionErrors(place: Place, budget: Budget): FieldError[] {
  const { allOf, anyOf, oneOf, not } = place.schema;
  if (!allOf && !anyOf && !oneOf && !not) return [];
  const errorsBy = (schema: JSONSchemaProps): FieldError[] =>
    constraintErrors({ ...place, schema, old: undefined }, budget);
  const failure = (must: string, causes: FieldError[] = []): FieldError[] => [
    fieldError.invalid('', '', `"${place.path}" must ${must}`),
    ...causes,
  ];
  const [all, any, one] = [
    allOf?.flatMap(errorsBy).slice(0, MAX_ERRORS) ?? [],
    anyOf?.map(errorsBy),
    oneOf?.map(errorsBy),
  ];
  const passed = one?.filter((errors) => errors.length === 0).length ?? 1;
  return [
    ...(all.length > 0 ? failure('validate all the schemas (allOf)', all) : []),
    ...(any?.every((errors) => errors.length > 0) ? failure('validate at least one schema (anyOf)', any[0]) : []),
    ...(passed === 0 ? failure('validate one and only one schema (oneOf). Found none valid', one?.[0]) : []),
    ...(passed > 1 ? failure(`validate one and only one schema (oneOf). Found ${passed} valid alternatives`) : []),
    ...(not && errorsBy(not).length === 0 ? failure('not validate the schema (not)') : []),
  ];
}
