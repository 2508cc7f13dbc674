import { isObject } from '#api/json-value';
import { lookUp } from '#api/meta';
import type { CustomResourceDefinitionVersion, JSONSchemaProps } from '#api/types';

export const schemaOfVersion = (version: CustomResourceDefinitionVersion): JSONSchemaProps =>
  version.schema?.openAPIV3Schema ?? {};

export const itemsOf = ({ items }: JSONSchemaProps): JSONSchemaProps | undefined =>
  isObject(items) ? items : undefined;

export const valuesOf = ({ additionalProperties }: JSONSchemaProps): JSONSchemaProps | undefined =>
  isObject(additionalProperties) ? additionalProperties : undefined;

export const childOf = (schema: JSONSchemaProps, key: string): JSONSchemaProps | undefined =>
  lookUp(schema.properties, key) ?? valuesOf(schema);

/** Whether the schema, or that of any value inside, passes the test. */
export function someSchema(schema: JSONSchemaProps | undefined, test: (schema: JSONSchemaProps) => unknown): boolean {
  if (!schema) return false;
  const children = [...Object.values(schema.properties ?? {}), itemsOf(schema), valuesOf(schema)];
  return Boolean(test(schema)) || children.some((child) => someSchema(child, test));
}
