// OpenAPI v2, which helm and older clients validate with. It can say less than v3, and must never say too much.
import { isObject } from '#api/json-value';
import { type Definition, type Definitions, REFERENCE_PREFIX } from './definitions.ts';
import { type Operation, pathParameters, typeOfParameter } from './operations.ts';
import { INFO } from './v3.ts';

export interface ParameterV2 {
  name: string;
  in: 'path' | 'query' | 'body';
  required?: boolean;
  type?: string;
  schema?: Definition;
}

export interface OperationV2 {
  consumes: readonly string[] | undefined;
  parameters: ParameterV2[];
  responses: { 200: { description: string; schema: Definition } };
}

export interface DocumentV2 {
  swagger: '2.0';
  info: typeof INFO;
  paths: Record<string, Record<string, OperationV2>>;
  definitions: Record<string, Definition>;
}

const VALUE_KEYWORD = /^(title|example|enum|pattern|multipleOf|uniqueItems|(exclusiveM|m)(ax|in)[a-zA-Z]+)$/;

export function documentV2(operations: Operation[], definitions: Definitions): DocumentV2 {
  const paths: DocumentV2['paths'] = {};
  for (const operation of operations) (paths[operation.path] ??= {})[operation.method] = operationV2(operation);
  return { swagger: '2.0', info: INFO, paths, definitions: downgradeAll([...definitions.byId]) };
}

function operationV2({ path, action, kind, query, body, reply }: Operation): OperationV2 {
  const extensions = { 'x-kubernetes-action': action, 'x-kubernetes-group-version-kind': kind };
  return {
    consumes: body?.mediaTypes,
    parameters: [
      ...pathParameters(path).map((name) => ({ name, in: 'path' as const, required: true, type: 'string' })),
      ...query.map((name) => ({ name, in: 'query' as const, type: typeOfParameter(name) })),
      ...(body ? [{ name: 'body', in: 'body' as const, schema: downgrade(body.schema) }] : []),
    ],
    responses: { 200: { description: 'OK', schema: downgrade(reply) } },
    ...extensions,
  };
}

function downgradeAll(entries: [string, Definition][]): Record<string, Definition> {
  return Object.fromEntries(entries.map(([name, schema]) => [name, downgrade(schema)]));
}

function downgrade(schema: Definition): Definition {
  const { description, format, properties, items, additionalProperties, nullable } = schema;
  const keywords = (pattern: RegExp): Definition =>
    Object.fromEntries(Object.entries(schema).filter(([key]) => pattern.test(key)));
  const extensions = keywords(/^x-/);
  const reference = schema.$ref ?? schema.allOf?.[0]?.$ref;
  if (reference) return { description, $ref: reference.replace(REFERENCE_PREFIX, '#/definitions/'), ...extensions };
  // Clients reject a null, and any field that a schema with properties leaves out.
  if (nullable) return { description, ...extensions };
  if (schema['x-kubernetes-preserve-unknown-fields'] && schema['x-kubernetes-group-version-kind']) {
    return { description, type: 'object', ...keywords(/^x-kubernetes-group-version-kind$/) };
  }
  if (schema['x-kubernetes-preserve-unknown-fields'] || schema['x-kubernetes-embedded-resource']) {
    return { description, type: schema.type === 'object' ? 'object' : undefined, ...extensions };
  }
  const isQuantityOrPort = schema.type === undefined && schema.oneOf !== undefined;
  const required = schema.required?.filter((name) => !properties?.[name]?.nullable);
  return {
    description,
    type: isQuantityOrPort ? 'string' : schema.type,
    format,
    ...keywords(VALUE_KEYWORD),
    required: required?.length ? required : undefined,
    properties: properties && downgradeAll(Object.entries(properties)),
    items: isObject(items) ? downgrade(items) : undefined,
    additionalProperties: isObject(additionalProperties) ? downgrade(additionalProperties) : undefined,
    ...extensions,
  };
}
