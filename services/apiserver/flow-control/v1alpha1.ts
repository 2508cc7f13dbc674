// The first version of these kinds, which published tutorials use. Objects are stored as v1.
import { apiVersionOf, type Kind, type KubeObject } from '#api/kind';
import { FlowSchema, PriorityLevelConfiguration } from '#api/kinds';
import { addField, type ObjectSchema, schemaNamed, structOf } from '#api/schema/schema';
import type { Conversion, ResourceDefinition } from '../registry/definition.ts';
import { flowSchemas, priorityLevels } from './kinds.ts';

const [OLD_SHARES, SHARES] = ['assuredConcurrencyShares', 'nominalConcurrencyShares'];

type Stored = KubeObject & { spec: { limited?: Record<string, unknown> }; status?: object };

function converted(object: KubeObject, kind: Kind, from: string, to: string): KubeObject {
  const { spec, status = {} } = object as Stored;
  const { [from]: shares, ...limited } = spec.limited ?? {};
  const renamed = spec.limited ? { ...spec, limited: { [to]: shares, ...limited } } : spec;
  return { ...object, apiVersion: apiVersionOf(kind), spec: renamed, status } as Stored;
}

/** A copy of the struct in which the field at the end of the path has its old name. */
function withOldName(struct: ObjectSchema, [step, ...rest]: string[]): ObjectSchema {
  const copy = structOf({});
  for (const field of struct.fields.values()) {
    const { name, schema, zero } = field;
    if (name === step)
      addField(
        copy,
        rest.length > 0 ? name : OLD_SHARES,
        schema.type === 'object' ? withOldName(schema, rest) : schema,
        { zero },
      );
    else copy.fields.set(name, field);
  }
  return copy;
}

function asV1alpha1(v1: ResourceDefinition, schema: ObjectSchema): ResourceDefinition {
  const kind = { ...v1.kind, version: 'v1alpha1' };
  const toStored = (object: KubeObject): KubeObject => converted(object, v1.kind, OLD_SHARES, SHARES);
  const fromStored = (object: KubeObject): KubeObject => converted(object, kind, SHARES, OLD_SHARES);
  const conversion: Conversion<KubeObject> = {
    storedAs: v1.kind,
    toStored,
    fromStored: (objects) => objects.map(fromStored),
  };
  return {
    ...v1,
    kind,
    schema,
    conversion,
    custom: true,
    deprecation: `${apiVersionOf(kind)} ${kind.kind} is deprecated; use ${apiVersionOf(v1.kind)} ${kind.kind}`,
    applyDefaults(object) {
      const stored = toStored(object);
      v1.applyDefaults?.(stored);
      Object.assign(object, fromStored(stored));
    },
    validate: (object, _, context) => v1.validate?.(toStored(object), undefined, context) ?? [],
    columns: v1.columns?.map((column) => ({
      ...column,
      cell: (object, nowMs) => column.cell(toStored(object), nowMs),
    })),
  };
}

export const flowSchemasV1alpha1 = asV1alpha1(flowSchemas, schemaNamed(FlowSchema.kind));
export const priorityLevelsV1alpha1 = asV1alpha1(
  priorityLevels,
  withOldName(schemaNamed(PriorityLevelConfiguration.kind), ['spec', 'limited', SHARES]),
);
