import { tooLarge } from '#api/errors';
import { stringifyJson } from '#api/codec/json';
import { cloneJson, isObject, setOwn } from '#api/json-value';
import { lookUp } from '#api/meta';
import { remember } from '#api/remember';
import type { JSONSchemaProps } from '#api/types';
import { childOf, itemsOf } from '../json-schema.ts';

/** A large default in each item of a long list would fill the memory before the object's size is checked. */
const MAX_DEFAULTED_BYTES = 3 * 2 ** 20;

const defaultedProperties = new WeakMap<JSONSchemaProps, [string, JSONSchemaProps][]>();
const defaultSizes = new WeakMap<JSONSchemaProps, number>();

function propertiesWithDefaults({ properties = {} }: JSONSchemaProps): [string, JSONSchemaProps][] {
  return Object.entries(properties).filter(([, property]) => property.default !== undefined);
}

/** Fills in, in place, what is missing or is null where null is not allowed. Defaults get defaults in their turn. */
export function applySchemaDefaults(schema: JSONSchemaProps | undefined, value: unknown, added = { bytes: 0 }): void {
  if (!schema || typeof value !== 'object') return;
  const defaulted = (child: JSONSchemaProps | undefined, current: unknown): unknown => {
    if (child?.default === undefined || (current !== undefined && (current !== null || child.nullable))) return current;
    added.bytes += remember(defaultSizes, child, () => stringifyJson(child.default).length);
    if (added.bytes > MAX_DEFAULTED_BYTES)
      throw tooLarge(`the schema's defaults add over ${MAX_DEFAULTED_BYTES} bytes`);
    return cloneJson(child.default);
  };
  if (Array.isArray(value)) {
    const items = itemsOf(schema);
    for (const index of value.keys())
      applySchemaDefaults(items, (value[index] = defaulted(items, value[index])), added);
  } else if (isObject(value)) {
    for (const [name, property] of remember(defaultedProperties, schema, propertiesWithDefaults)) {
      setOwn(value, name, defaulted(property, lookUp(value, name)));
    }
    for (const key in value) applySchemaDefaults(childOf(schema, key), value[key], added);
  }
}
