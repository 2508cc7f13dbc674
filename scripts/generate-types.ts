import { mkdirSync, writeFileSync } from 'node:fs';
import { table } from '#api/schema/table';
import type { FieldFacts, KindFacts, TypeFacts } from '#api/schema/table-format';

const OUT = 'packages/api/generated';
const HEADER = '// Generated from packages/api/schema/table.json by scripts/generate-types.ts.\n';

const SCALARS: Record<string, string> = {
  string: 'string',
  bytes: 'string',
  boolean: 'boolean',
  int32: 'number',
  int64: 'number',
  double: 'number',
  Quantity: 'string',
  Time: 'string',
  MicroTime: 'string',
  IntOrString: 'number | string',
  FieldsV1: 'Record<string, unknown>',
  RawExtension: 'unknown',
  JSON: 'unknown',
  CustomResourceSubresourceStatus: 'Record<string, never>',
  JSONSchemaPropsOrArray: 'JSONSchemaProps | JSONSchemaProps[]',
  JSONSchemaPropsOrBool: 'JSONSchemaProps | boolean',
  JSONSchemaPropsOrStringArray: 'JSONSchemaProps | string[]',
};

const STORED_META = `/** The metadata of an object that the apiserver has stored. */
export interface StoredMeta extends ObjectMeta {
  name: string;
  uid: string;
  resourceVersion: string;
  creationTimestamp: string;
}
`;

/** Optional in OpenAPI, but always sent, and read so often that a check at each use would be noise. */
const ALWAYS_PRESENT = ['PodTemplateSpec.spec', 'JobTemplateSpec.spec', 'PodTemplate.template'];

function typeOf(expression: string, values: string[] | undefined): string {
  if (expression.startsWith('{}')) return `Record<string, ${typeOf(expression.slice(2), values)}>`;
  if (expression.startsWith('[]')) return `(${typeOf(expression.slice(2), values)})[]`;
  return values?.map((value) => JSON.stringify(value)).join(' | ') ?? SCALARS[expression] ?? expression;
}

function declareType([typeName, { fields }]: [string, TypeFacts]): string {
  const isKind = table.kinds.some((kind) => kind.type === typeName);
  const declareField = ([name, field]: [string, FieldFacts]): string => {
    if (isKind && name === 'metadata') return '  metadata: StoredMeta;\n';
    const isPresent =
      field.required ||
      ALWAYS_PRESENT.includes(`${typeName}.${name}`) ||
      (isKind && (name === 'kind' || name === 'apiVersion')) ||
      (isKind && (name === 'spec' || name === 'status') && field.zero === 'sent');
    const key = /^\w+$/.test(name) ? name : `'${name}'`;
    return `  ${key}${isPresent ? '' : '?'}: ${typeOf(field.type, field.enum)};\n`;
  };
  return `export interface ${typeName} {\n${Object.entries(fields).map(declareField).join('')}}\n`;
}

function declareKind({ type, ...kind }: KindFacts): string {
  return `export type ${type} = types.${type};\nexport const ${type}: Kind<${type}> = ${JSON.stringify(kind)};\n`;
}

/** Writes `#api/types`, with an interface for each type of the table, and `#api/kinds`. */
export function generateTypes(): void {
  mkdirSync(OUT, { recursive: true });
  const imports = `import type { Kind } from '../kind.ts';\nimport type * as types from './types.ts';\n`;
  writeFileSync(`${OUT}/types.ts`, [HEADER, STORED_META, ...Object.entries(table.types).map(declareType)].join('\n'));
  writeFileSync(`${OUT}/kinds.ts`, [HEADER, imports, ...table.kinds.map(declareKind)].join('\n'));
}
