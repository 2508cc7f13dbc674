import type { Draft } from '#api/kind';
import type { CustomResourceDefinition, CustomResourceDefinitionVersion, JSONSchemaProps } from '#api/types';

export const DEFINITIONS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
export const MERGE = { 'content-type': 'application/merge-patch+json' };
export const APPLY = { 'content-type': 'application/apply-patch+yaml' };
export const ANYTHING: JSONSchemaProps = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

export function version(
  spec: JSONSchemaProps,
  more: Partial<CustomResourceDefinitionVersion> = {},
): CustomResourceDefinitionVersion {
  const openAPIV3Schema = { type: 'object', properties: { spec, status: ANYTHING } };
  return { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema }, ...more };
}

/** A namespaced kind in the group `lab.example`. */
export function definition(
  kind: string,
  ...versions: CustomResourceDefinitionVersion[]
): Draft<CustomResourceDefinition> {
  const plural = `${kind.toLowerCase()}s`;
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.lab.example` },
    spec: { group: 'lab.example', scope: 'Namespaced', names: { kind, plural }, versions },
  };
}

export const pathOf = (kind: string, inVersion = 'v1'): string =>
  `/apis/lab.example/${inVersion}/namespaces/default/${kind.toLowerCase()}s`;

export const instance = (kind: string, name: string, spec: unknown, inVersion = 'v1'): object => ({
  apiVersion: `lab.example/${inVersion}`,
  kind,
  metadata: { name },
  spec,
});
