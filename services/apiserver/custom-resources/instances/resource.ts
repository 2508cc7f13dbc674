// Makes of a CustomResourceDefinition the same kind of entry that each built-in kind writes by hand.
import { forbidden, qualifiedName } from '#api/errors';
import { type FieldError, fieldError } from '#api/field-error';
import type { KubeObject } from '#api/kind';
import { CustomResourceDefinition } from '#api/kinds';
import { isDeleting } from '#api/meta';
import type { CustomResourceSubresourceScale } from '#api/types';
import type { Apiserver } from '../../apiserver.ts';
import { compareVersions } from '../../discovery/version-order.ts';
import { defineResource, type ResourceDefinition, type WriteContext } from '../../registry/definition.ts';
import { valueAt } from '../../registry/paths.ts';
import { printerColumns } from './columns.ts';
import { applySchemaDefaults } from './defaults.ts';
import { conversionOf, type Version, versionsOf } from './versions.ts';

const MAX_REPLICAS = 2 ** 31 - 1;

/** One for each version, served or not. */
export function resourcesOf(
  api: Apiserver,
  definition: CustomResourceDefinition,
): { resource: ResourceDefinition; version: Version }[] {
  const versions = versionsOf(definition);
  return versions.map((version) => ({ resource: resourceOf(api, definition, versions, version), version }));
}

function resourceOf(
  api: Apiserver,
  definition: CustomResourceDefinition,
  versions: Version[],
  version: Version,
): ResourceDefinition {
  const { group, scope } = definition.spec;
  const { plural, kind: kindName, ...names } = definition.status.acceptedNames ?? definition.spec.names;
  const { name, subresources: { status, scale } = {}, additionalPrinterColumns, selectableFields = [] } = version.spec;
  const kind = { group, version: name, kind: kindName, resource: plural, namespaced: scope === 'Namespaced' };
  const applyDefaults = (object: KubeObject): void => applySchemaDefaults(version.jsonSchema, object);

  async function validate(object: KubeObject, before: KubeObject | undefined): Promise<FieldError[]> {
    // CEL and RE2 stay unloaded in a cluster without custom resources.
    const { instanceErrors } = await import('./validation.ts');
    return [...instanceErrors(version.jsonSchema, object, before), ...(scale ? replicaErrors(object, scale) : [])];
  }

  return defineResource(kind, {
    ...names,
    custom: true,
    schema: version.structure,
    openApi: version.jsonSchema,
    deprecation: deprecationOf(version, versions, kindName),
    applyDefaults,
    prepareCreate(object, context) {
      if (isTerminating(definition, context)) {
        throw forbidden(
          kind,
          object.metadata.name,
          'create not allowed while custom resource definition is terminating',
        );
      }
      // The status that was sent is gone by now, and it may have a default.
      if (status) applyDefaults(object);
    },
    validate,
    status: status && { validate },
    generation: true,
    scale: scale && {
      desired: scale.specReplicasPath.slice(1),
      observed: scale.statusReplicasPath.slice(1),
      selector: scale.labelSelectorPath?.slice(1),
    },
    updateNeedsVersion: true,
    selectableFields: Object.fromEntries(
      selectableFields.map(({ jsonPath }) => [jsonPath.slice(1), jsonPath.slice(1)]),
    ),
    columns: printerColumns(additionalPrinterColumns),
    conversion: conversionOf(api, definition, versions, version),
  });
}

/** Read in the transaction, so that no object can be created behind the back of the clean-up, on any apiserver. */
function isTerminating({ metadata: { name } }: CustomResourceDefinition, { transaction }: WriteContext): boolean {
  const entry = transaction.read({ collection: qualifiedName(CustomResourceDefinition), key: name });
  return !entry || entry.digest(isDeleting);
}

function replicaErrors(
  object: KubeObject,
  { specReplicasPath, statusReplicasPath }: CustomResourceSubresourceScale,
): FieldError[] {
  return [specReplicasPath, statusReplicasPath].flatMap((path) => {
    const replicas = valueAt(object, path.slice(1)) ?? 0;
    const isCount =
      typeof replicas === 'number' && Number.isInteger(replicas) && replicas >= 0 && replicas <= MAX_REPLICAS;
    return isCount ? [] : [fieldError.invalid(path, replicas, 'should be a non-negative integer')];
  });
}

function deprecationOf({ spec, apiVersion }: Version, versions: Version[], kind: string): string | undefined {
  if (!spec.deprecated) return undefined;
  const [successor] = versions
    .filter((other) => other.spec.served && !other.spec.deprecated && compareVersions(other.spec.name, spec.name) < 0)
    .sort((a, b) => compareVersions(a.spec.name, b.spec.name));
  return (
    spec.deprecationWarning ??
    `${apiVersion} ${kind} is deprecated${successor ? `; use ${successor.apiVersion} ${kind}` : ''}`
  );
}
