// An object is stored in the version that was the storage version when it was last written, and is served in any.
import type { KubeObject } from '#api/kind';
import { normalize } from '#api/schema/normalize';
import type { Schema } from '#api/schema/schema';
import type { CustomResourceDefinition, CustomResourceDefinitionVersion, JSONSchemaProps } from '#api/types';
import type { Apiserver } from '../../apiserver.ts';
import type { Conversion } from '../../registry/definition.ts';
import { schemaOfVersion } from '../json-schema.ts';
import { convertByWebhook } from './conversion-webhook.ts';
import { applySchemaDefaults } from './defaults.ts';
import { structureOfResource } from './structure.ts';

/** Keeps a webhook's reply within the size that is read. */
const OBJECTS_PER_REVIEW = 100;
/** Stored JSON begins with the kind, the apiVersion and the resourceVersion. */
const HEAD = /"apiVersion":"([^"]*)","metadata":\{(?:"resourceVersion":"(\d+)")?/;
const HEAD_BYTES = 512;

export interface Version {
  readonly spec: CustomResourceDefinitionVersion;
  readonly apiVersion: string;
  readonly jsonSchema: JSONSchemaProps;
  readonly structure: Schema;
}

export function versionsOf({ spec: { group, versions } }: CustomResourceDefinition): Version[] {
  return versions.map((spec) => {
    const jsonSchema = schemaOfVersion(spec);
    return { spec, apiVersion: `${group}/${spec.name}`, jsonSchema, structure: structureOfResource(jsonSchema) };
  });
}

function headOf(json: Buffer): { apiVersion: string | undefined; writtenAt: number } {
  const [, apiVersion, resourceVersion] = HEAD.exec(json.toString('latin1', 0, HEAD_BYTES)) ?? [];
  return { apiVersion, writtenAt: Number(resourceVersion ?? Infinity) };
}

export function conversionOf(
  api: Apiserver,
  definition: CustomResourceDefinition,
  versions: Version[],
  served: Version,
): Conversion<KubeObject> {
  const { metadata, spec } = definition;
  const stored = versions.find((version) => version.spec.storage) ?? served;
  const webhook = spec.conversion?.webhook;
  // What was written under an earlier schema may lack this one's defaults, or have fields that it prunes.
  const currentSince = metadata.generation === 1 ? 0 : Number(metadata.resourceVersion);

  async function convert(objects: KubeObject[], { apiVersion, structure }: Version): Promise<KubeObject[]> {
    const foreign = webhook ? objects.filter((object) => object.apiVersion !== apiVersion) : [];
    const converted = new Map<KubeObject, KubeObject | undefined>();
    while (webhook && foreign.length > 0) {
      const batch = foreign.splice(0, OBJECTS_PER_REVIEW);
      const answers = await convertByWebhook(api, webhook, batch, apiVersion);
      for (const [index, object] of batch.entries()) converted.set(object, answers[index]);
    }
    return objects.map(
      (object) => normalize(structure, converted.get(object) ?? { ...object, apiVersion }) as KubeObject,
    );
  }

  function withDefaults(object: KubeObject): KubeObject {
    applySchemaDefaults(versions.find(({ apiVersion }) => apiVersion === object.apiVersion)?.jsonSchema, object);
    return object;
  }

  return {
    storedAs: { group: spec.group, resource: spec.names.plural },
    toStored: (object) =>
      served === stored ? object : convert([object], stored).then(([converted = object]) => withDefaults(converted)),
    fromStored: (objects) => convert(objects.map(withDefaults), served),
    isServedForm(json) {
      const { apiVersion, writtenAt } = headOf(json);
      return apiVersion === served.apiVersion && writtenAt > currentSince;
    },
    isStale: (json) => headOf(json).apiVersion !== stored.apiVersion,
  };
}
