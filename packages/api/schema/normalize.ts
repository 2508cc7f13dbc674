import { badRequest } from '../errors.ts';
import { isEmptyObject, isObject, type JsonObject, jsonTypeOf, setOwn } from '../json-value.ts';
import { remember } from '../remember.ts';
import { SCALARS } from './scalars.ts';
import { ANY_JSON, type Field, type ListSchema, type ObjectSchema, type Schema } from './schema.ts';

/** More would only make a warning or an error longer than anybody reads. */
const MAX_UNKNOWN_FIELDS = 100;

interface Walk {
  path: (string | number)[];
  unknownFields: string[] | undefined;
  /** A stack of the fields that each object on the path has. An array for each would be most of the walk's garbage. */
  fields: Field[];
  fieldCount: number;
}

/**
 * Returns a copy of `value` as Go would write it after reading it: types checked, unknown fields pruned, zero values
 * dropped or filled in, and keys in a fixed order. So two objects that mean the same have the same JSON.
 * The copy shares nothing with `value` but managedFields' `fieldsV1`, which nothing mutates.
 */
export function normalize(schema: Schema, value: unknown, unknownFields?: string[]): object {
  const walk: Walk = { path: [], unknownFields, fields: [], fieldCount: 0 };
  if (!isObject(value)) throw mismatch('an object', value, walk);
  return normalizeValue(schema, value, walk) as object;
}

function normalizeValue(schema: Schema, value: unknown, walk: Walk): unknown {
  switch (schema.type) {
    case 'object':
      if (isObject(value)) return normalizeObject(schema, value, walk);
      if (schema.custom) return sortedCopy(value, walk);
      if (value === null) return normalizeObject(schema, {}, walk);
      throw mismatch('an object', value, walk);
    case 'list':
      if (Array.isArray(value)) return normalizeList(schema, value, walk);
      if (schema.custom) return sortedCopy(value, walk);
      if (value === null) return [];
      throw mismatch('a list', value, walk);
    case 'either': {
      const variant = schema.variants.fields.get(isObject(value) ? 'schema' : 'other');
      return normalizeValue(variant?.schema ?? ANY_JSON, value, walk);
    }
    case 'JSON':
      return sortedCopy(value, walk);
    case 'FieldsV1':
      return value;
    default: {
      const scalar = SCALARS[schema.type];
      if (value === null) return scalar.zero;
      const canonical = scalar.canonical(value);
      if (canonical === undefined) throw mismatch(scalar.expected, value, walk);
      return canonical;
    }
  }
}

function normalizeChild(schema: Schema, value: unknown, step: string | number, walk: Walk): unknown {
  if (schema.type === 'string' && typeof value === 'string') return value;
  walk.path.push(step);
  const normalized = normalizeValue(schema, value, walk);
  walk.path.pop();
  return normalized;
}

function normalizeList({ items }: ListSchema, list: unknown[], walk: Walk): unknown[] {
  return list.map((item, index) => normalizeChild(items, item ?? null, index, walk));
}

function normalizeObject(schema: ObjectSchema, object: JsonObject, walk: Walk): JsonObject {
  // An object sets few of its type's fields, so this goes through what it has and not through what it could have.
  const first = walk.fieldCount;
  for (const field of remember(sentFieldsBySchema, schema, sentFields)) walk.fields[walk.fieldCount++] = field;
  let otherKeys: string[] | undefined;
  for (const key in object) {
    if (object[key] === undefined) continue;
    const field = schema.fields.get(key);
    if (field === undefined) (otherKeys ??= []).push(key);
    else if (field.zero !== 'sent') insertInOrder(walk, first, field);
  }

  const result: JsonObject = {};
  for (let at = first; at < walk.fieldCount; at++) {
    const field = walk.fields[at] as Field;
    const value = object[field.name] ?? null;
    if (value === null && field.zero !== 'sent' && !(schema.custom && field.schema.nullable)) continue;
    const normalized = normalizeChild(field.schema, value, field.name, walk);
    if (normalized === undefined || (normalized === null && !schema.custom)) continue;
    if (field.zero !== 'omitted' || !isZero(normalized)) setOwn(result, field.name, normalized);
  }
  walk.fieldCount = first;
  if (!otherKeys) return result;

  const { others } = schema;
  for (const key of otherKeys.sort()) {
    if (others === undefined) noteUnknown(key, walk);
    else if (object[key] !== null || !schema.custom || others.nullable) {
      setOwn(result, key, normalizeChild(others, object[key], key, walk) ?? null);
    }
  }
  return result;
}

const sentFieldsBySchema = new WeakMap<ObjectSchema, Field[]>();

function sentFields({ fields }: ObjectSchema): Field[] {
  return [...fields.values()].filter((field) => field.zero === 'sent');
}

function insertInOrder(walk: Walk, first: number, field: Field): void {
  const { fields } = walk;
  let at = walk.fieldCount++;
  for (; at > first && (fields[at - 1] as Field).position > field.position; at--) fields[at] = fields[at - 1] as Field;
  fields[at] = field;
}

function isZero(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return isObject(value) ? isEmptyObject(value) : !value;
}

function sortedCopy(value: unknown, walk: Walk): unknown {
  if (Array.isArray(value)) return value.map((item) => sortedCopy(item, walk));
  if (typeof value === 'number' && !Number.isFinite(value)) throw mismatch('a finite number', value, walk);
  if (!isObject(value)) return value;
  const copy: JsonObject = {};
  for (const key of Object.keys(value).sort()) setOwn(copy, key, sortedCopy(value[key], walk));
  return copy;
}

function noteUnknown(key: string, { path, unknownFields }: Walk): void {
  if (unknownFields && unknownFields.length < MAX_UNKNOWN_FIELDS) unknownFields.push(formatPath([...path, key]));
}

/** Writes a path as in `spec.containers[0].name`. */
export function formatPath(path: (string | number)[]): string {
  return path.map((step, i) => (typeof step === 'number' ? `[${step}]` : i === 0 ? step : `.${step}`)).join('');
}

/** The value itself stays out of the message, as it may be a Secret's. */
function mismatch(expected: string, value: unknown, { path }: Walk): Error {
  return badRequest(`cannot read this ${jsonTypeOf(value)} as ${formatPath(path) || 'the body'}: expected ${expected}`);
}
