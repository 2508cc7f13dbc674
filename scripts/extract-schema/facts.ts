import type { FieldFacts, Table, TypeFacts } from '#api/schema/table-format';
import { openApiIdOf, type ProtoField } from './descriptors.ts';
import { nameTypes } from './names.ts';
import type { Definition, Served } from './served.ts';

interface Sources extends Served {
  messages: Map<string, ProtoField[]>;
  names: Map<string, string>;
}

/** A field's place in protobuf, and the message that declares it. */
interface Placement {
  number: number[];
  isPointer: boolean;
  declaredIn: string;
}

/** Its `name` has the default "" in OpenAPI, which everywhere else means that Go sends an empty string. */
const OMITS_DESPITE_DEFAULT = 'io.k8s.api.core.v1.LocalObjectReference';

/** Joins what OpenAPI says of each field with what protobuf says. */
export function buildTable(served: Served, messages: Map<string, ProtoField[]>): Table {
  const { definitions, kinds } = served;
  // A list of a kind always has the same shape, so it needs no entry.
  const isList = (id: string): boolean => id.endsWith('List') && kinds.has(id.slice(0, -'List'.length));
  const structs = [...definitions]
    .filter(([id, definition]) => definition.properties && !isList(id))
    .sort(([a], [b]) => (a < b ? -1 : 1));
  const ids = structs.map(([id]) => id);
  const sources = { ...served, messages, names: nameTypes(ids, (id) => kinds.has(id)) };
  return {
    kinds: [...kinds].map(([id, kind]) => ({ type: nameOf(id, sources), ...kind })),
    types: Object.fromEntries(structs.map(([id, struct]) => [nameOf(id, sources), typeFacts(id, struct, sources)])),
  };
}

function nameOf(id: string, { names }: Sources): string {
  return names.get(id) ?? id.slice(id.lastIndexOf('.') + 1);
}

function typeFacts(id: string, struct: Definition, sources: Sources): TypeFacts {
  const properties = struct.properties ?? {};
  const placements = place(id, Object.keys(properties), sources);
  const fields: Record<string, FieldFacts> = {};
  // Protobuf carries these two in its envelope.
  for (const name of ['kind', 'apiVersion'].filter((name) => name in properties && !placements.has(name))) {
    fields[name] = { type: 'string', zero: 'omitted' };
  }
  for (const [name, placement] of placements) {
    fields[name] = fieldFacts(properties[name] ?? {}, placement, struct.required?.includes(name), sources);
  }
  const missing = Object.keys(properties).filter((name) => !(name in fields));
  if (missing.length > 0) throw new Error(`${id} has no protobuf field for ${missing.join(', ')}`);
  return { id, atomic: struct['x-kubernetes-map-type'] === 'atomic' || undefined, fields };
}

/** Finds JSON fields in a message. A message field that JSON lacks is a struct whose fields JSON has inline. */
function place(id: string, jsonNames: string[], sources: Sources, path: number[] = []): Map<string, Placement> {
  const letters = (name: string): string => name.toLowerCase().replace(/[$-]/g, '');
  const placements = new Map<string, Placement>();
  for (const field of sources.messages.get(id) ?? []) {
    const number = [...path, field.number];
    const name = jsonNames.find((jsonName) => letters(jsonName) === letters(field.name));
    if (name !== undefined) {
      placements.set(name, { number, isPointer: field.options?.nullable !== false, declaredIn: id });
    } else if (field.typeName !== undefined) {
      for (const entry of place(openApiIdOf(field.typeName), jsonNames, sources, number)) placements.set(...entry);
    }
  }
  return placements;
}

function fieldFacts(
  field: Definition,
  placement: Placement,
  required: boolean | undefined,
  sources: Sources,
): FieldFacts {
  const { default: preset } = field;
  const isScalar = typeof preset === 'string' || typeof preset === 'number' || typeof preset === 'boolean';
  return {
    type: typeExpression(field, sources),
    number: placement.number,
    required: required || undefined,
    zero: zeroRule(field, placement, required === true),
    default: isScalar && preset ? preset : undefined,
    enum: field.enum ?? field.items?.enum,
    atomic: field['x-kubernetes-map-type'] === undefined ? undefined : field['x-kubernetes-map-type'] === 'atomic',
    listType: field['x-kubernetes-list-type'],
    listKeys: field['x-kubernetes-list-map-keys'],
    patchStrategy: field['x-kubernetes-patch-strategy'],
    patchKey: field['x-kubernetes-patch-merge-key'],
  };
}

function zeroRule(field: Definition, { isPointer, declaredIn }: Placement, required: boolean): FieldFacts['zero'] {
  if (field.items || field.additionalProperties || field.format === 'byte') return required ? 'sent' : 'omitted';
  if (isPointer) return undefined;
  const isStruct = field.type === undefined;
  const hasZeroDefault = field.default !== undefined && !field.default && declaredIn !== OMITS_DESPITE_DEFAULT;
  return isStruct || hasZeroDefault ? 'sent' : 'omitted';
}

function typeExpression(field: Definition, sources: Sources): string {
  const reference = field.$ref ?? field.allOf?.[0]?.$ref;
  if (reference !== undefined) return nameOf(reference.replace(/.*\//, ''), sources);
  if (field.items) return `[]${typeExpression(field.items, sources)}`;
  if (field.additionalProperties) return `{}${typeExpression(field.additionalProperties, sources)}`;
  return field.format === 'byte' ? 'bytes' : (field.format ?? field.type ?? 'JSON');
}
