// Turns a JSON Schema into the Schema by which the registry prunes a custom resource and tracks who owns its fields.
import { lookUp } from '#api/meta';
import { addField, type ObjectSchema, type Schema, schemaNamed } from '#api/schema/schema';
import type { JSONSchemaProps } from '#api/types';
import { itemsOf, valuesOf } from '../json-schema.ts';

/** What the schema does not describe is kept as it is. Each key of its objects can have an owner. */
const UNDESCRIBED: ObjectSchema = { type: 'object', fields: new Map(), atomic: false, custom: true, nullable: true };
UNDESCRIBED.others = UNDESCRIBED;

export function structureOfResource(schema: JSONSchemaProps): Schema {
  return structureOf({ ...schema, type: 'object', 'x-kubernetes-embedded-resource': true });
}

export function structureOf(
  schema: JSONSchemaProps,
  keepsUnknown = schema['x-kubernetes-preserve-unknown-fields'],
): Schema {
  const { type, nullable, properties = {} } = schema;
  if (type === 'array') {
    return {
      type: 'list',
      items: structureOf(itemsOf(schema) ?? {}, keepsUnknown || undefined),
      ownership: (schema['x-kubernetes-list-type'] ?? 'atomic') as 'atomic' | 'set' | 'map',
      keys: schema['x-kubernetes-list-map-keys']?.toSorted() ?? [],
      custom: true,
      nullable,
    };
  }
  if (type !== 'object' && (type !== undefined || !keepsUnknown)) return { type: 'JSON', nullable };

  const values = valuesOf(schema);
  const others = values ? structureOf(values) : keepsUnknown || schema.additionalProperties ? UNDESCRIBED : undefined;
  const atomic = schema['x-kubernetes-map-type'] === 'atomic';
  const object: ObjectSchema = { type: 'object', fields: new Map(), others, atomic, custom: true, nullable };
  if (schema['x-kubernetes-embedded-resource']) {
    addField(object, 'kind', { type: 'string' });
    addField(object, 'apiVersion', { type: 'string' });
    addField(object, 'metadata', schemaNamed('ObjectMeta'));
  }
  for (const name of Object.keys(properties).sort()) {
    const property = lookUp(properties, name) ?? {};
    if (!object.fields.has(name)) addField(object, name, structureOf(property), { default: property.default });
  }
  return object;
}
