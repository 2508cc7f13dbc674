// The compiled form of the table. Pruning, protobuf, patches and field ownership each walk a value beside its Schema.
import type { FieldFacts } from './table-format.ts';
import { table } from './table.ts';

export type Schema = ObjectSchema | ListSchema | ScalarSchema | EitherSchema;

/** A struct has `fields`, a map has `others`, and a custom resource's object may have both. */
export interface ObjectSchema {
  type: 'object';
  /** A built-in type's name in OpenAPI. */
  id?: string;
  fields: Map<string, Field>;
  /** The schema of the values under all other keys. Without it, they are pruned. */
  others?: Schema;
  /** One manager owns all of it. */
  atomic: boolean;
  /** Part of a custom resource: values of the wrong type are left for validation to report, and zeros are values. */
  custom?: boolean;
  nullable?: boolean;
}

export interface ListSchema {
  type: 'list';
  items: Schema;
  /** What managers own: the whole list, each value of a set, or each item of a map, known by its `keys`. */
  ownership: 'atomic' | 'set' | 'map';
  /** Sorted. */
  keys: string[];
  custom?: boolean;
  nullable?: boolean;
}

export type ScalarType = (typeof SCALAR_TYPES)[number];

/** `JSON` is any value, taken as a whole. */
export interface ScalarSchema {
  type: ScalarType;
  nullable?: boolean;
}

/** A place in a CustomResourceDefinition that holds either a JSON Schema or something else, such as `true`. */
export interface EitherSchema {
  type: 'either';
  /** As protobuf has it: the fields `schema` and `other`. */
  variants: ObjectSchema;
  nullable?: boolean;
}

export interface Field {
  name: string;
  /** Among the fields of its struct. */
  position: number;
  /** How managedFields spells it. */
  step: string;
  schema: Schema;
  number: number[];
  zero: FieldFacts['zero'];
  /** What identifies an item of a list when this field is one of the keys and is left out. */
  default: unknown;
  patchStrategies: string[];
  patchKey: string | undefined;
}

const SCALAR_TYPES = [
  'string',
  'bytes',
  'boolean',
  'int32',
  'int64',
  'double',
  'Quantity',
  'IntOrString',
  'Time',
  'MicroTime',
  'FieldsV1',
  'JSON',
] as const;

const EITHERS: Record<string, Record<'schema' | 'other', FieldFacts>> = {
  JSONSchemaPropsOrBool: { schema: { type: 'JSONSchemaProps', number: [2] }, other: { type: 'boolean', number: [1] } },
  JSONSchemaPropsOrArray: {
    schema: { type: 'JSONSchemaProps', number: [1] },
    other: { type: '[]JSONSchemaProps', number: [2] },
  },
  JSONSchemaPropsOrStringArray: {
    schema: { type: 'JSONSchemaProps', number: [1] },
    other: { type: '[]string', number: [2] },
  },
};

export const ANY_JSON: ScalarSchema = { type: 'JSON', nullable: true };

const compiled = new Map<string, ObjectSchema>();

/** The schema of a built-in kind. `Status` and `DeleteOptions` belong to every group. */
export function schemaOf({ group, version, kind }: { group: string; version: string; kind: string }): ObjectSchema {
  const facts = table.kinds.find((each) => each.kind === kind && each.group === group && each.version === version);
  return schemaNamed(facts?.type ?? kind);
}

/** The schema of a type of `#api/types`. */
export function schemaNamed(name: string): ObjectSchema {
  const known = compiled.get(name);
  if (known) return known;
  const facts = Object.hasOwn(table.types, name) ? table.types[name] : undefined;
  if (!facts) throw new Error(`the schema has no type ${name}`);
  const schema: ObjectSchema = { type: 'object', id: facts.id, fields: new Map(), atomic: facts.atomic ?? false };
  // Known before its fields are, because a JSON Schema contains JSON Schemas.
  compiled.set(name, schema);
  schema.fields = structOf(facts.fields).fields;
  return schema;
}

export function structOf(fields: Record<string, FieldFacts>): ObjectSchema {
  const struct: ObjectSchema = { type: 'object', fields: new Map(), atomic: false };
  for (const [name, facts] of Object.entries(fields)) addField(struct, name, compileType(facts.type, facts), facts);
  return struct;
}

type FieldOptions = Partial<Omit<FieldFacts, 'default'>> & { default?: unknown };

export function addField({ fields }: ObjectSchema, name: string, schema: Schema, options: FieldOptions = {}): void {
  const zeroKey = schema.type === 'string' ? '' : schema.type === 'int32' ? 0 : undefined;
  fields.set(name, {
    name,
    position: fields.size,
    step: `f:${name}`,
    schema,
    number: options.number ?? [],
    zero: options.zero,
    default: options.default ?? (options.zero === 'sent' ? zeroKey : undefined),
    patchStrategies: options.patchStrategy?.split(',') ?? [],
    patchKey: options.patchKey,
  });
}

/** The schema of the value under `key`, or undefined when an object may not have that key. */
export function schemaAt(schema: ObjectSchema, key: string): Schema | undefined {
  return schema.fields.get(key)?.schema ?? schema.others;
}

function compileType(expression: string, facts: Partial<FieldFacts> = {}): Schema {
  const inner = expression.slice(2);
  if (expression.startsWith('[]')) {
    const keys = facts.listKeys?.toSorted() ?? [];
    return { type: 'list', items: compileType(inner), ownership: facts.listType ?? 'atomic', keys };
  }
  if (expression.startsWith('{}')) {
    return { type: 'object', fields: new Map(), others: compileType(inner), atomic: facts.atomic ?? false };
  }
  const scalar = SCALAR_TYPES.find((type) => type === expression);
  if (scalar) return { type: scalar };
  if (expression === 'RawExtension') return { type: 'JSON' };
  if (expression === 'CustomResourceSubresourceStatus') return structOf({});
  const either = EITHERS[expression];
  if (either) return { type: 'either', variants: structOf(either) };
  // A volume's claimRef is shared by its user and the binder, though a reference is otherwise atomic.
  return facts.atomic === false ? { ...schemaNamed(expression), atomic: false } : schemaNamed(expression);
}
