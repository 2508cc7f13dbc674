import { decodeBody } from '#api/codec/decode';
import { badRequest, invalid } from '#api/errors';
import { fieldError } from '#api/field-error';
import { isObject } from '#api/json-value';
import { apiVersionOf, type Kind, type KubeObject } from '#api/kind';
import { normalize } from '#api/schema/normalize';
import { type Schema, schemaOf } from '#api/schema/schema';
import type { ApiRequest, Body } from '../request.ts';
import type { ResourceDefinition } from './definition.ts';
import { fieldValidationOf } from './options.ts';

/** The type of object that an endpoint takes. A Resource is one. */
export interface Form {
  readonly kind: Kind;
  readonly schema: Schema;
  readonly definition?: Pick<ResourceDefinition, 'applyDefaults'>;
}

export const formOf = (kind: Kind): Form => ({ kind, schema: schemaOf(kind) });

/** Turns JSON into a typed, pruned and defaulted object that shares nothing with it. */
export function adopt({ kind, schema, definition }: Form, json: unknown, unknownFields?: string[]): KubeObject {
  const apiVersion = apiVersionOf(kind);
  const sent = isObject(json) ? json : {};
  if (sent['apiVersion'] && sent['apiVersion'] !== apiVersion) {
    throw badRequest(
      `the API version in the data (${JSON.stringify(sent['apiVersion'])}) does not match the expected API version (${apiVersion})`,
    );
  }
  if (sent['kind'] && sent['kind'] !== kind.kind) {
    throw badRequest(
      `${JSON.stringify(sent['kind'])} in version "${kind.version}" cannot be handled as a ${kind.kind}`,
    );
  }
  const object = normalize(schema, json, unknownFields) as KubeObject;
  object.kind = kind.kind;
  object.apiVersion = apiVersion;
  object.metadata ??= {} as KubeObject['metadata'];
  definition?.applyDefaults?.(object);
  return object;
}

/** The fields of a body that will be dropped. The request chooses whether that is ignored, warned of or refused. */
export class StrayFields {
  /** Paths. */
  readonly unknown: string[] | undefined;
  /** Whole complaints. */
  readonly duplicate: string[] | undefined;
  readonly #request: ApiRequest;

  constructor(request: ApiRequest) {
    this.#request = request;
    if (fieldValidationOf(request) !== 'Ignore') [this.unknown, this.duplicate] = [[], []];
  }

  report({ kind, version }: Kind): void {
    const request = this.#request;
    const complaints = [...(this.unknown ?? []).map((path) => `unknown field "${path}"`), ...(this.duplicate ?? [])];
    if (complaints.length > 0 && fieldValidationOf(request) === 'Strict') {
      const why = `strict decoding error: ${complaints.join(', ')}`;
      if (request.verb === 'patch') throw invalid({ group: '', kind: '' }, '', [fieldError.invalid('patch', '', why)]);
      throw badRequest(`${kind} in version "${version}" cannot be handled as a ${kind}: ${why}`);
    }
    for (const complaint of complaints) request.warnings.add(complaint);
  }
}

export function decodeObject(form: Form, request: ApiRequest, { bytes, contentType }: Body): KubeObject {
  const stray = new StrayFields(request);
  const object = adopt(form, decodeBody(bytes, contentType, form.schema, stray.duplicate), stray.unknown);
  stray.report(form.kind);
  return object;
}

/** The URL decides where an object lives, and a body may not say otherwise. */
export function placeAsRequested({ metadata }: KubeObject, request: ApiRequest, namespaced: boolean): void {
  if (request.name && metadata.name !== request.name) {
    throw badRequest(
      `the name of the object (${metadata.name ?? ''}) does not match the name on the URL (${request.name})`,
    );
  }
  if (namespaced && metadata.namespace && metadata.namespace !== request.namespace) {
    throw badRequest('the namespace of the provided object does not match the namespace sent on the request');
  }
  metadata.namespace = namespaced ? request.namespace : undefined;
}
