import { sameJson } from '#api/equal';
import type { FieldError } from '#api/field-error';
import { lookUp } from '#api/meta';
import { dns1035LabelProblems, dnsSubdomainProblems, type NameRule } from '#api/names';
import type {
  CustomResourceColumnDefinition,
  CustomResourceConversion,
  CustomResourceDefinition,
  CustomResourceDefinitionNames,
  CustomResourceDefinitionSpec,
  CustomResourceDefinitionVersion,
  CustomResourceSubresourceScale,
  JSONSchemaProps,
  SelectableField,
} from '#api/types';
import { Budget } from '../../cel/budget.ts';
import type { Catalog } from '../../registry/catalog.ts';
import { faultsOf, type Field } from '../../resources/validation/field.ts';
import { checkClientConfig } from '../../resources/validation/client-config.ts';
import { REVIEW_VERSIONS } from '../instances/conversion-webhook.ts';
import { followFieldPath } from '../instances/rules.ts';
import { schemaOfVersion } from '../json-schema.ts';
import { isEstablished } from './names.ts';
import { checkSchema } from './structural.ts';

const APPROVAL = 'api-approved.kubernetes.io';
const MAX_SELECTABLE_FIELDS = 8;
const COLUMN_TYPES = ['boolean', 'date', 'integer', 'number', 'string'];

const kindProblems: NameRule = (text) =>
  dns1035LabelProblems(text.toLowerCase()).map(
    (problem) => `may have mixed case, but should otherwise match: ${problem}`,
  );

export function definitionErrors(
  definition: CustomResourceDefinition,
  before: CustomResourceDefinition | undefined,
  catalog: Catalog,
): FieldError[] {
  // Large schemas take a while to check, and most updates are to the metadata.
  if (before && sameJson(definition.spec, before.spec)) return [];
  return faultsOf(definition, (root) => {
    const spec = root.at('spec');
    const { group, names } = definition.spec;
    const name = root.at('metadata').at('name');
    name.must((text) => text === `${names.plural}.${group}`, 'must be spec.names.plural+"."+spec.group');
    // It would share the built-in kind's storage, and delete all of that when it goes.
    if (
      catalog
        .list()
        .some(({ kind, definition: { custom } }) => !custom && kind.group === group && kind.resource === names.plural)
    ) {
      name.forbidden('is the name of a built-in resource');
    }
    spec
      .at('group')
      .required()
      .is(dnsSubdomainProblems)
      .must((text) => text.includes('.'), 'should be a domain with at least one dot');
    if (/(^|\.)(k8s|kubernetes)\.io$/.test(group)) {
      root
        .child(`metadata.annotations[${APPROVAL}]`, lookUp(definition.metadata.annotations, APPROVAL))
        .required(`protected groups must have approval annotation "${APPROVAL}"`)
        .must(
          (text) => /^(unapproved|https?:\/\/.)/.test(text),
          'must be a URL, or a reason that starts with "unapproved"',
        );
    }
    spec.at('scope').required().oneOf('Cluster', 'Namespaced');
    spec
      .at('preserveUnknownFields')
      .must(
        () => false,
        'cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead',
      );
    checkNames(spec.at('names'));
    checkVersions(spec);
    spec.at('conversion').ifSet(checkConversion);
    if (before && isEstablished(before)) {
      spec.at('scope').unchanged(before.spec.scope);
      spec.at('names').at('kind').unchanged(before.spec.names.kind);
    }
  });
}

function checkNames(names: Field<CustomResourceDefinitionNames>): void {
  for (const key of ['plural', 'singular'] as const) names.at(key).required().is(dns1035LabelProblems);
  for (const key of ['kind', 'listKind'] as const) names.at(key).required().is(kindProblems);
  for (const key of ['shortNames', 'categories'] as const) names.at(key).each((name) => name.is(dns1035LabelProblems));
  names.at('listKind').must((listKind) => listKind !== names.value.kind, 'kind and listKind may not be the same');
}

function checkVersions(spec: Field<CustomResourceDefinitionSpec>): void {
  const versions = spec.at('versions');
  const names = versions.value.map(({ name }) => name);
  if (new Set(names).size < names.length) versions.holding(names).invalid('must contain unique version names');
  if (versions.value.filter(({ storage }) => storage).length !== 1) {
    versions.holding(names).invalid('must have exactly one version marked as storage version');
  }
  const budget = new Budget();
  versions.each((version, index) => {
    /** Upstream reports what all versions have in common once, under the name that it had in an older API. */
    function checkPart<K extends keyof CustomResourceDefinitionVersion>(
      key: K,
      olderName: string,
      check: (part: Field<CustomResourceDefinitionVersion[K]>) => void,
    ): void {
      const isCommon = versions.value.every((other) => sameJson(other[key], version.value[key]));
      if (!isCommon) check(version.at(key));
      else if (index === 0) check(spec.child(olderName, version.value[key]));
    }
    version.at('name').is(dns1035LabelProblems);
    version
      .at('deprecationWarning')
      .maxBytes(256)
      .must(() => version.value.deprecated, 'can only be set for deprecated versions');
    version.at('schema').at('openAPIV3Schema').required('schemas are required');
    checkPart('schema', 'validation', (schema) =>
      schema.at('openAPIV3Schema').ifSet((root) => checkSchema(root, budget)),
    );
    checkPart('subresources', 'subresources', (subresources) => subresources.at('scale').ifSet(checkScale));
    checkPart('additionalPrinterColumns', 'additionalPrinterColumns', (columns) => columns.each(checkColumn));
    checkPart('selectableFields', 'selectableFields', (fields) =>
      checkSelectable(fields, schemaOfVersion(version.value)),
    );
  });
}

function checkScale(scale: Field<CustomResourceSubresourceScale>): void {
  scale
    .at('specReplicasPath')
    .required()
    .must((path) => path.startsWith('.spec.'), 'should be a json path under .spec');
  scale
    .at('statusReplicasPath')
    .required()
    .must((path) => path.startsWith('.status.'), 'should be a json path under .status');
  scale
    .at('labelSelectorPath')
    .must((path) => /^(\.(spec|status)\.|$)/.test(path), 'should be a json path under either .spec or .status');
}

function checkColumn(column: Field<CustomResourceColumnDefinition>): void {
  column.at('name').required();
  column
    .at('type')
    .required()
    .must((type) => COLUMN_TYPES.includes(type), `must be one of ${COLUMN_TYPES.join(',')}`);
  column
    .child('JSONPath', column.value.jsonPath)
    .required()
    .must((path) => path.startsWith('.'), 'must be a simple json path starting with .');
}

function checkSelectable(fields: Field<SelectableField[] | undefined>, schema: JSONSchemaProps): void {
  const seen = new Set<string>();
  fields.maxItems(MAX_SELECTABLE_FIELDS).each((field) => {
    const path = field.at('jsonPath').required();
    path.unique(seen);
    path.ifSet(({ value }) => {
      const target = value.includes('[') ? undefined : followFieldPath({ schema, path: '' }, value);
      if (value.startsWith('.metadata.')) path.invalid('must not point to fields in metadata');
      else if (!target) path.invalid('is an invalid path: does not refer to a valid field');
      else if (!['string', 'boolean', 'integer'].includes(target.schema.type ?? ''))
        path.invalid('must point to a field of type string, boolean or integer');
    });
  });
}

function checkConversion(conversion: Field<CustomResourceConversion>): void {
  const { strategy, webhook } = conversion.value;
  const clientConfig = conversion.child('webhookClientConfig', webhook?.clientConfig);
  const versions = conversion.child('conversionReviewVersions', webhook?.conversionReviewVersions);
  conversion.at('strategy').required().oneOf('None', 'Webhook');
  if (strategy === 'Webhook') {
    clientConfig.required('required when strategy is set to Webhook').ifSet(checkClientConfig);
    versions
      .required()
      .must(
        (names) => names.some((name) => REVIEW_VERSIONS.includes(name)),
        `must include at least one of ${REVIEW_VERSIONS.join(', ')}`,
      );
  } else {
    for (const part of [clientConfig, versions]) part.absent('should not be set when strategy is not set to Webhook');
  }
}
