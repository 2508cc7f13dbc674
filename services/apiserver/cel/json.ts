// Between JSON with its schema, and CEL's values with their types.
import { fromInteger, isObject, type JsonObject } from '#api/json-value';
import { lookUp } from '#api/meta';
import type { JSONSchemaProps } from '#api/types';
import { readDuration, readTimestamp } from './library/time.ts';
import { BOOL, type CelType, DYN, INT, named, objectType, parameterOf, STRING } from './types.ts';
import { CelMap, isOptional, Tagged, unorderedLists, type Value } from './values.ts';

const STRING_FORMATS: Record<string, string> = {
  byte: 'bytes',
  duration: 'duration',
  date: 'timestamp',
  'date-time': 'timestamp',
};

/** Of an object's metadata, a rule may read only the name. */
const RESOURCE_FIELDS: [string, CelType][] = [
  ['apiVersion', STRING],
  ['kind', STRING],
  [
    'metadata',
    objectType([
      ['name', STRING],
      ['generateName', STRING],
    ]),
  ],
];

export function typeOfSchema(schema: JSONSchemaProps, isResource = schema['x-kubernetes-embedded-resource']): CelType {
  const { type, format = '', items, properties = {}, additionalProperties } = schema;
  if (type === 'boolean') return BOOL;
  if (type === 'integer') return INT;
  if (type === 'number') return named('double');
  if (type === 'string') return named(lookUp(STRING_FORMATS, format) ?? 'string');
  if (type === 'array') {
    const unordered = (schema['x-kubernetes-list-type'] ?? 'atomic') !== 'atomic';
    return { ...named('list', isObject(items) ? typeOfSchema(items) : DYN), unordered };
  }
  if (type !== 'object') return DYN;
  if (isObject(additionalProperties)) return named('map', STRING, typeOfSchema(additionalProperties));
  const fields = Object.entries(properties).map(([name, each]): [string, CelType] => [name, typeOfSchema(each)]);
  return objectType(isResource ? [...fields, ...RESOURCE_FIELDS] : fields);
}

export function fromJson(json: unknown, type: CelType = DYN): Value {
  if (typeof json === 'string') return fromString(json, type);
  if (typeof json === 'number' || typeof json === 'bigint') {
    const isInteger = typeof json === 'bigint' || Number.isSafeInteger(json);
    return isInteger && type.name !== 'double' ? BigInt(json) : Number(json);
  }
  if (Array.isArray(json)) {
    const list = json.map((item) => fromJson(item, parameterOf(type, 0)));
    if (type.unordered) unorderedLists.add(list);
    return list;
  }
  return isObject(json) ? fromObject(json, type) : typeof json === 'boolean' ? json : null;
}

function fromString(text: string, { name }: CelType): Value {
  if (name === 'bytes') return Buffer.from(text, 'base64');
  if (name === 'duration') return new Tagged(name, readDuration(text));
  return name === 'timestamp' ? new Tagged(name, readTimestamp(text.length === 10 ? `${text}T00:00:00Z` : text)) : text;
}

function fromObject(object: JsonObject, type: CelType): CelMap {
  // An object's field that is null counts as unset.
  const isSet = (key: string): boolean => lookUp(object, key) !== undefined && !(type.fields && object[key] === null);
  return new CelMap(
    () => Object.keys(object).filter(isSet),
    (key) =>
      typeof key === 'string' && isSet(key)
        ? fromJson(object[key], type.fields?.get(key) ?? parameterOf(type, 1))
        : undefined,
  );
}

/** For results that are data. A value with no JSON form, such as an IP, becomes null. */
export function toJson(value: Value): unknown {
  if (typeof value === 'bigint') return fromInteger(value);
  if (Array.isArray(value)) return value.map(toJson);
  if (value instanceof CelMap)
    return Object.fromEntries(value.keys().map((key) => [toJson(key), toJson(value.get(key) ?? null)]));
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64');
  if (isOptional(value)) return toJson(value.content ?? null);
  return value instanceof Tagged ? null : value;
}
