import { randomUUID } from 'node:crypto';
import { cloneJson } from '#api/json-value';
import type { Kind, KubeObject } from '#api/kind';
import type { Apiserver } from '../../apiserver.ts';
import { toUserInfo } from '../../authentication/users.ts';
import type { AdmissionRequest } from '../../pipeline.ts';
import type { Resource } from '../../registry/resource.ts';

/** A write as webhooks and policies are shown it: the `request` of an AdmissionReview. */
export interface ReviewRequest {
  readonly uid: string;
  readonly object: KubeObject | null;
  readonly oldObject: KubeObject | null;
}

/** Turns an object from one served version of its kind into another, by way of the stored one. */
export async function convert(
  object: KubeObject,
  from: Resource | undefined,
  to: Resource | undefined,
): Promise<KubeObject> {
  // A subresource's own kind, such as Scale, is the same in every version.
  if (!from || !to || from === to || object.apiVersion !== from.apiVersion || object.kind !== from.kind.kind)
    return object;
  const stored = (await from.definition.conversion?.toStored(cloneJson(object))) ?? cloneJson(object);
  const [converted = stored] = (await to.definition.conversion?.fromStored([stored])) ?? [];
  return converted;
}

const kindOf = ({ group, version, kind }: Kind): object => ({ group, version, kind });
const resourceOf = ({ group, version, resource }: Omit<Kind, 'kind' | 'namespaced'>): object => ({
  group,
  version,
  resource,
});

function optionsOf({ operation, options, dryRun, request }: AdmissionRequest): object | null {
  if (operation === 'CONNECT') return null;
  const kind = { CREATE: 'CreateOptions', UPDATE: 'UpdateOptions', DELETE: 'DeleteOptions' }[operation];
  const fieldManager = request.options.get('fieldManager') ?? undefined;
  return { ...(options ?? { dryRun: dryRun ? ['All'] : undefined, fieldManager }), kind, apiVersion: 'meta.k8s.io/v1' };
}

export async function reviewRequestOf(
  { catalog }: Apiserver,
  admission: AdmissionRequest,
  shownAs: Resource,
): Promise<ReviewRequest> {
  const { request, kind, name, operation, dryRun } = admission;
  const own = catalog.find(request);
  const show = async (object: KubeObject | undefined): Promise<KubeObject | null> =>
    object ? convert(object, own, shownAs) : null;
  const details = {
    kind: kindOf(kind.kind === shownAs.kind.kind ? shownAs.kind : kind),
    resource: resourceOf(shownAs.kind),
    subResource: request.subresource || undefined,
    requestKind: kindOf(kind),
    requestResource: resourceOf(request),
    requestSubResource: request.subresource || undefined,
    name: name || undefined,
    namespace: request.namespace || undefined,
    operation,
    userInfo: toUserInfo(request.user),
    dryRun,
    options: optionsOf(admission),
  };
  return {
    uid: randomUUID(),
    ...details,
    object: await show(admission.object),
    oldObject: await show(admission.before),
  };
}
