import { table } from '#api/schema/table';
import type { FieldFacts } from '#api/schema/table-format';
import type { JSONSchemaProps } from '#api/types';
import type { ResourceDefinition } from '../registry/definition.ts';

export interface GroupVersionKind {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
}

/** A JSON Schema with Kubernetes' extensions. */
export type Definition = JSONSchemaProps & {
  'x-kubernetes-group-version-kind'?: GroupVersionKind[];
  'x-kubernetes-patch-strategy'?: string;
  'x-kubernetes-patch-merge-key'?: string;
};

/** By `Type` and `Type.field`. */
export type Descriptions = Record<string, string>;

export const REFERENCE_PREFIX = '#/components/schemas/';

const META = 'io.k8s.apimachinery.pkg.apis.meta.v1';
const EXTENSIONS = 'io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1';

/** The descriptions that the build finds leave out every field whose type is an object. */
const METADATA_DESCRIPTIONS: Descriptions = {
  ObjectMeta: "Standard object's metadata.",
  ListMeta: 'Standard list metadata.',
};

const PLAIN_SCALARS: Record<string, Definition> = {
  string: { type: 'string' },
  boolean: { type: 'boolean' },
  bytes: { type: 'string', format: 'byte' },
  int32: { type: 'integer', format: 'int32' },
  int64: { type: 'integer', format: 'int64' },
  double: { type: 'number', format: 'double' },
};

/** Types with a JSON form of their own, each with its package. Clients know some of them by their full names. */
const NAMED_SCALARS: Record<string, [string, Definition]> = {
  Quantity: ['io.k8s.apimachinery.pkg.api.resource', { oneOf: [{ type: 'string' }, { type: 'number' }] }],
  IntOrString: [
    'io.k8s.apimachinery.pkg.util.intstr',
    { format: 'int-or-string', oneOf: [{ type: 'integer' }, { type: 'string' }] },
  ],
  RawExtension: ['io.k8s.apimachinery.pkg.runtime', { type: 'object' }],
  Time: [META, { type: 'string', format: 'date-time' }],
  MicroTime: [META, { type: 'string', format: 'date-time' }],
  FieldsV1: [META, { type: 'object' }],
  Patch: [META, { type: 'object' }],
  CustomResourceSubresourceStatus: [EXTENSIONS, { type: 'object' }],
};

/** The schemas of one document. Asking for a reference adds its target, and everything that refers to. */
export class Definitions {
  readonly byId = new Map<string, Definition>();
  readonly #descriptions: Descriptions;

  constructor(descriptions: Descriptions) {
    this.#descriptions = descriptions;
  }

  /** `name` is as in `#api/types`. */
  type(name: string): Definition {
    const facts = table.types[name];
    const [home, scalar] = NAMED_SCALARS[name] ?? [EXTENSIONS, {}];
    return this.#refer(facts?.id ?? `${home}.${name}`, () => (facts ? this.#struct(name) : scalar));
  }

  /** `custom` is the schema of a custom resource. */
  kind(kind: GroupVersionKind, custom?: JSONSchemaProps): Definition {
    const builtIn = table.kinds.find((each) => isSameKind(each, kind));
    if (builtIn && !custom) return this.type(builtIn.type);
    const id = [...kind.group.split('.').reverse(), kind.version, kind.kind].join('.');
    const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
    return this.#refer(id, () => this.#object(kind, custom ?? open, 'ObjectMeta'));
  }

  list({ kind, listKind = `${kind.kind}List`, openApi }: ResourceDefinition): Definition {
    const items = this.kind(kind, openApi);
    const id = (items.$ref ?? '').slice(REFERENCE_PREFIX.length, -kind.kind.length) + listKind;
    const list = { type: 'object', required: ['items'], properties: { items: { type: 'array', items } } };
    return this.#refer(id, () => this.#object({ ...kind, kind: listKind }, list, 'ListMeta'));
  }

  #refer(id: string, define: () => Definition): Definition {
    if (!this.byId.has(id)) {
      // Taken first, because a JSON Schema contains JSON Schemas.
      this.byId.set(id, {});
      this.byId.set(id, define());
    }
    return { $ref: REFERENCE_PREFIX + id };
  }

  #object({ group, version, kind }: GroupVersionKind, schema: JSONSchemaProps, metadata: string): Definition {
    const text = (field: string): string | undefined => this.#descriptions[`Pod.${field}`];
    const properties = {
      ...schema.properties,
      apiVersion: { type: 'string', description: text('apiVersion') },
      kind: { type: 'string', description: text('kind') },
      metadata: { allOf: [this.type(metadata)], description: METADATA_DESCRIPTIONS[metadata] },
    };
    return { ...schema, properties, 'x-kubernetes-group-version-kind': [{ group, version, kind }] };
  }

  #struct(name: string): Definition {
    const { fields = {}, atomic } = table.types[name] ?? {};
    const required = Object.keys(fields).filter((field) => fields[field]?.required);
    const kinds = table.kinds
      .filter(({ type }) => type === name)
      .map(({ group, version, kind }) => ({ group, version, kind }));
    const properties = Object.entries(fields).map(([field, facts]) => [field, this.#field(`${name}.${field}`, facts)]);
    return {
      type: 'object',
      description: this.#descriptions[name],
      required: required.length > 0 ? required : undefined,
      properties: Object.fromEntries(properties),
      'x-kubernetes-map-type': atomic ? 'atomic' : undefined,
      'x-kubernetes-group-version-kind': kinds.length > 0 ? kinds : undefined,
    };
  }

  #field(path: string, facts: FieldFacts): Definition {
    const zero = { string: '', boolean: false, int32: 0, int64: 0 }[facts.type];
    return {
      ...this.#expression(facts.type, facts.enum),
      description: this.#descriptions[path] ?? METADATA_DESCRIPTIONS[facts.type],
      default: facts.default ?? (facts.zero === 'sent' ? zero : undefined),
      'x-kubernetes-map-type': facts.atomic ? 'atomic' : undefined,
      'x-kubernetes-list-type': facts.listType,
      'x-kubernetes-list-map-keys': facts.listKeys,
      'x-kubernetes-patch-strategy': facts.patchStrategy,
      'x-kubernetes-patch-merge-key': facts.patchKey,
    };
  }

  #expression(type: string, values: string[] | undefined): Definition {
    if (type.startsWith('[]')) return { type: 'array', items: this.#expression(type.slice(2), values) };
    if (type.startsWith('{}')) return { type: 'object', additionalProperties: this.#expression(type.slice(2), values) };
    const scalar = PLAIN_SCALARS[type];
    // OpenAPI 3.0 ignores whatever stands beside a bare reference.
    return scalar ? { ...scalar, enum: values } : { allOf: [this.type(type)] };
  }
}

function isSameKind(a: GroupVersionKind, b: GroupVersionKind): boolean {
  return a.kind === b.kind && a.group === b.group && a.version === b.version;
}
