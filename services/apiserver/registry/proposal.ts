import { decodeBody } from '#api/codec/decode';
import { unsupportedMediaType } from '#api/errors';
import { fieldError } from '#api/field-error';
import { applyConfiguration } from '#api/fields/apply';
import type { Writer } from '#api/fields/managers';
import type { KubeObject } from '#api/kind';
import { applyJsonPatch } from '#api/patch/json-patch';
import { applyMergePatch } from '#api/patch/merge-patch';
import { applyStrategicPatch } from '#api/patch/strategic-patch';
import { ANY_JSON } from '#api/schema/schema';
import type { ApiRequest, Body } from '../request.ts';
import { adopt, decodeObject, type Form, StrayFields } from './form.ts';
import { booleanOption, invalidOption } from './options.ts';

/** What a PUT or a PATCH asks for. */
export interface Proposal {
  /** Server-side apply works out managedFields itself, and may create the object. */
  readonly isApply: boolean;
  /** A fresh object on each call, since a write that loses a race is made again on the newer one. */
  over(current: KubeObject | undefined, writer: Writer): KubeObject;
}

const JSON_PATCH = 'application/json-patch+json';
const MERGE_PATCH = 'application/merge-patch+json';
const STRATEGIC_PATCH = 'application/strategic-merge-patch+json';
const APPLY = 'application/apply-patch+yaml';

type Patcher = (current: KubeObject | undefined, patch: unknown, writer: Writer) => unknown;

function patcherFor({ schema }: Form, request: ApiRequest, contentType: string): Patcher {
  const force = booleanOption(request.options, 'force');
  if (contentType === APPLY) {
    if (!request.options.get('fieldManager'))
      throw invalidOption(request, fieldError.required('fieldManager', 'is required for apply patch'));
    return (live, configuration, writer) =>
      applyConfiguration({ ...writer, schema, live, configuration, force: force ?? false });
  }
  if (force !== undefined)
    throw invalidOption(request, fieldError.forbidden('force', 'may not be specified for non-apply patch'));
  if (contentType === JSON_PATCH) return applyJsonPatch;
  if (contentType === MERGE_PATCH) return applyMergePatch;
  // A custom resource's schema has no merge keys.
  const strategic = schema.type === 'object' && !schema.custom;
  if (contentType === STRATEGIC_PATCH && strategic)
    return (current, patch) => applyStrategicPatch(schema, current, patch);
  const accepted = [JSON_PATCH, MERGE_PATCH, ...(strategic ? [STRATEGIC_PATCH] : []), APPLY].join(', ');
  throw unsupportedMediaType(
    `the body of the request was in an unknown format - accepted media types include: ${accepted}`,
  );
}

export function proposalOf(form: Form, request: ApiRequest, body: Body): Proposal {
  if (request.verb === 'update') return { isApply: false, over: () => decodeObject(form, request, body) };
  const patcher = patcherFor(form, request, body.contentType);
  return {
    isApply: body.contentType === APPLY,
    over(current, writer) {
      const stray = new StrayFields(request);
      const patch = decodeBody(body.bytes, body.contentType, ANY_JSON, stray.duplicate);
      const object = adopt(form, patcher(current, patch, writer), stray.unknown);
      stray.report(form.kind);
      return object;
    },
  };
}
