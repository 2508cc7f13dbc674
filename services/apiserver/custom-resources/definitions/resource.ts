import { withCondition } from '#api/conditions';
import { type FieldError, fieldError } from '#api/field-error';
import { CustomResourceDefinition } from '#api/kinds';
import { defineResource, type WriteContext } from '../../registry/definition.ts';
import { claimsOf, withNamesDecided } from './names.ts';

export const CLEANUP_FINALIZER = 'customresourcecleanup.apiextensions.k8s.io';

function decideNames(
  definition: CustomResourceDefinition,
  before: CustomResourceDefinition | undefined,
  context: WriteContext,
): void {
  definition.status = withNamesDecided(
    definition,
    before,
    (claim) => context.transaction.isClaimed(claim),
    context.nowMs,
  );
}

function prepare(
  definition: CustomResourceDefinition,
  before: CustomResourceDefinition | undefined,
  context: WriteContext,
): void {
  const { spec, status } = definition;
  const storage = spec.versions.filter((version) => version.storage).slice(0, 1);
  const storedVersions = [...new Set([...(status.storedVersions ?? []), ...storage.map(({ name }) => name)])];
  definition.status = { ...status, storedVersions };
  decideNames(definition, before, context);
}

/** A version in which objects may still be stored has to stay, until a person has moved them and says so here. */
function storedVersionErrors({ spec, status: { storedVersions = [] } }: CustomResourceDefinition): FieldError[] {
  const path = 'status.storedVersions';
  const unlisted = spec.versions.filter(({ name, storage }) => storage && !storedVersions.includes(name));
  if (storedVersions.length === 0) return [fieldError.invalid(path, null, 'must have at least one stored version')];
  return [
    ...unlisted.map(({ name }) => fieldError.invalid(path, storedVersions, `must have the storage version ${name}`)),
    ...storedVersions.flatMap((stored, index) =>
      spec.versions.some(({ name }) => name === stored)
        ? []
        : [fieldError.invalid(`${path}[${index}]`, stored, 'must appear in spec.versions')],
    ),
  ];
}

export const customResourceDefinitions = defineResource(CustomResourceDefinition, {
  shortNames: ['crd', 'crds'],
  categories: ['api-extensions'],
  generation: true,
  updateNeedsVersion: true,
  applyDefaults({ spec }) {
    spec.names.singular ??= spec.names.kind.toLowerCase();
    if (spec.names.kind) spec.names.listKind ??= `${spec.names.kind}List`;
    spec.conversion ??= { strategy: 'None' };
    const service = spec.conversion.webhook?.clientConfig?.service;
    if (service) service.port ??= 443;
  },
  prepareCreate: (definition, context) => prepare(definition, undefined, context),
  prepareUpdate: prepare,
  async validate(definition, before, { api }) {
    const { definitionErrors } = await import('./validation.ts');
    return [...definitionErrors(definition, before, api.catalog), ...storedVersionErrors(definition)];
  },
  status: { prepare: decideNames, validate: storedVersionErrors },
  claims: claimsOf,
  prepareDelete({ metadata, status }, { nowMs }) {
    metadata.finalizers = [...new Set([...(metadata.finalizers ?? []), CLEANUP_FINALIZER])];
    const message = 'CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon';
    status.conditions = withCondition(
      status.conditions,
      { type: 'Terminating', status: 'True', reason: 'InstanceDeletionPending', message },
      nowMs,
    );
  },
});
