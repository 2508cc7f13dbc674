import { sameJson } from '#api/equal';
import { conflict, forbidden, invalid, notFound } from '#api/errors';
import { type FieldError, fieldError } from '#api/field-error';
import { changesOnlyTimes } from '#api/fields/apply';
import { trackUpdate } from '#api/fields/update';
import type { KubeObject } from '#api/kind';
import type { ApiRequest, Body, MaybePromise } from '../request.ts';
import type { Entry } from '../storage/entry.ts';
import { stageCreate } from './create.ts';
import type { PartSubresource, RequestContext, WriteContext } from './definition.ts';
import { placeAsRequested } from './form.ts';
import { metadataErrors } from './metadata-rules.ts';
import type { ObjectOutcome } from './outcome.ts';
import { valueAt } from './paths.ts';
import { type Proposal, proposalOf } from './proposal.ts';
import type { Resource } from './resource.ts';
import type { WithStatus } from './status.ts';
import {
  admissionOf,
  contextOf,
  isFreeToGo,
  mutated,
  readOrFail,
  stage,
  type Staged,
  transact,
  writerOf,
} from './write.ts';

type Part = PartSubresource<KubeObject>;

/** A uid or a resourceVersion in what was sent says which object the writer means. */
export function checkSentIdentity(
  { kind }: Resource,
  { metadata: sent }: KubeObject,
  { metadata: stored }: KubeObject,
): void {
  if (sent.uid && sent.uid !== stored.uid) {
    throw conflict(
      kind,
      stored.name,
      `Precondition failed: UID in precondition: ${sent.uid}, UID in object meta: ${stored.uid}`,
    );
  }
  if (sent.resourceVersion && sent.resourceVersion !== stored.resourceVersion) {
    throw conflict(
      kind,
      stored.name,
      'the object has been modified; please apply your changes to the latest version and try again',
    );
  }
}

function keepServerFields({ metadata }: KubeObject, { metadata: before }: KubeObject): void {
  metadata.uid ||= before.uid;
  metadata.resourceVersion = before.resourceVersion;
  metadata.creationTimestamp = before.creationTimestamp;
  metadata.generation = before.generation;
  metadata.deletionTimestamp = before.deletionTimestamp ?? metadata.deletionTimestamp;
  metadata.deletionGracePeriodSeconds ??= before.deletionGracePeriodSeconds;
  metadata.selfLink = undefined;
}

function isNewGeneration(
  { definition: { generation, status } }: Resource,
  object: KubeObject,
  before: KubeObject,
): boolean {
  if (!generation) return false;
  const uncounted = status ? { metadata: undefined, status: undefined } : { metadata: undefined };
  return (
    !sameJson({ ...object, ...uncounted }, { ...before, ...uncounted }) ||
    (generation !== true && generation(object, before))
  );
}

async function errorsOf(
  resource: Resource,
  context: WriteContext,
  object: KubeObject,
  before: KubeObject,
  part: Part | undefined,
): Promise<FieldError[]> {
  const { definition } = resource;
  const metadata = metadataErrors(object.metadata, before.metadata, definition.custom ?? false);
  if (part) return [...metadata, ...((await part.validate?.(object, before, context)) ?? [])];
  const changed = (definition.immutable ?? []).filter(
    (path) => !sameJson(valueAt(object, path), valueAt(before, path)),
  );
  return [
    ...metadata,
    ...((await definition.validate?.(object, before, context)) ?? []),
    ...changed.map((path) => fieldError.invalid(path, valueAt(object, path), 'field is immutable')),
  ];
}

/** Prepares and validates an admitted change, and resolves to the object as it would be stored. */
export async function finishUpdate(
  resource: Resource,
  context: WriteContext,
  admitted: WithStatus,
  before: WithStatus,
  part?: Part,
): Promise<KubeObject> {
  const { definition, kind } = resource;
  keepServerFields(admitted, before);
  if (!part && definition.status) admitted.status = before.status;
  if (!part) await definition.prepareUpdate?.(admitted, before, context);
  const object = resource.normalized(admitted);
  if (isNewGeneration(resource, object, before)) object.metadata.generation = (before.metadata.generation ?? 0) + 1;
  const errors = await errorsOf(resource, context, object, before, part);
  if (errors.length > 0) throw invalid(kind, before.metadata.name, errors);
  return object;
}

/** A write that changes nothing stores nothing. One that lets go of a deleted object removes it. */
export function stageChange(
  resource: Resource,
  context: WriteContext,
  entry: Entry,
  object: KubeObject,
  before: KubeObject,
): MaybePromise<Staged> {
  const gone = isFreeToGo(resource, object);
  // Writing an object back unchanged is how it is moved to a new storage version, so that is a change.
  const inOldForm = resource.definition.conversion?.isStale?.(entry.json);
  if (!gone && !inOldForm && changesOnlyTimes(before, object)) return { entry: () => entry };
  return stage(resource, context, { object, before, gone });
}

async function stageUpdate(
  resource: Resource,
  context: WriteContext,
  entry: Entry,
  proposal: Proposal,
): Promise<Staged> {
  const { definition, kind } = resource;
  const { request } = context;
  const subresource = resource.subresources.get(request.subresource);
  const part = subresource?.type === 'part' ? subresource : undefined;
  const writer = writerOf(resource, context);
  const before = await resource.objectOf(entry);
  const sent = proposal.over(before, writer);
  placeAsRequested(sent, request, kind.namespaced);
  // A patch that names another uid is refused by validation, as a change to it.
  checkSentIdentity(
    resource,
    request.verb === 'patch' && !part ? { ...sent, metadata: { ...sent.metadata, uid: '' } } : sent,
    before,
  );
  if (definition.updateNeedsVersion && request.verb === 'update' && !sent.metadata.resourceVersion) {
    throw invalid({ ...kind, kind: kind.resource }, request.name, [
      fieldError.invalid('metadata.resourceVersion', 0, 'must be specified for an update'),
    ]);
  }

  function writablePartOf(whole: KubeObject): KubeObject {
    if (!part) return whole;
    const object = resource.normalized(before);
    part.take(object, whole, context);
    if (whole.metadata.managedFields) object.metadata.managedFields = whole.metadata.managedFields;
    return object;
  }
  const proposed = writablePartOf(sent);
  // Before admission, so that what a plugin adds is nobody's.
  if (!proposal.isApply) proposed.metadata.managedFields = trackUpdate({ ...writer, before, after: proposed });
  const change = { operation: 'UPDATE', name: request.name, object: proposed, before } as const;
  const admitted = await mutated(context, admissionOf(resource, context, change));

  const object = await finishUpdate(
    resource,
    context,
    admitted === proposed ? admitted : writablePartOf(admitted),
    before,
    part,
  );
  await context.api.pipeline.validate(admissionOf(resource, context, { ...change, object }));
  if (!part && !sameJson(valueAt(object, 'spec'), valueAt(before, 'spec'))) {
    for (const warning of definition.warnings?.(object) ?? []) request.warnings.add(warning);
  }
  return stageChange(resource, context, entry, object, before);
}

/** An apply, or a PUT of a kind that allows it, makes the object that it does not find. */
async function stageCreateInstead(resource: Resource, context: WriteContext, proposal: Proposal): Promise<Staged> {
  const { definition, kind } = resource;
  const { api, request } = context;
  const mayCreate = proposal.isApply || (definition.createOnUpdate && request.verb === 'update');
  if (!mayCreate || request.subresource) throw notFound(kind, request.name);
  const { allowed } = await api.pipeline.authorize(request.user, { ...request, verb: 'create' });
  if (!allowed)
    throw forbidden(
      kind,
      request.name,
      `User "${request.user.name}" cannot create resource "${kind.resource}" in API group "${kind.group}"`,
    );

  const writer = writerOf(resource, context);
  const sent = proposal.over(undefined, writer);
  placeAsRequested(sent, request, kind.namespaced);
  if (sent.metadata.uid)
    throw conflict(
      kind,
      request.name,
      `uid mismatch: the provided object specified UID ${sent.metadata.uid}, and no existing object was found`,
    );
  sent.metadata.resourceVersion = '';
  if (!proposal.isApply) sent.metadata.managedFields = trackUpdate({ ...writer, before: undefined, after: sent });
  return stageCreate(resource, context, sent);
}

/** PUT and PATCH, of an object or of a part such as its status. */
export async function updateObject(resource: Resource, request: ApiRequest, body: Body): Promise<ObjectOutcome> {
  const proposal = proposalOf(resource, request, body);
  const staged = await transact(resource, contextOf(resource, request), (context) => {
    const entry = context.transaction.read(resource.locate(request));
    return entry ? stageUpdate(resource, context, entry, proposal) : stageCreateInstead(resource, context, proposal);
  });
  return resource.outcomeOf(staged.created ? 201 : 200, staged.entry());
}

export function modifyObject(
  resource: Resource,
  requestContext: RequestContext,
  change: (object: KubeObject, context: WriteContext) => MaybePromise<void>,
): Promise<Staged> {
  return transact(resource, requestContext, async (context) => {
    const entry = readOrFail(resource, context, context.request);
    const before = await resource.objectOf(entry);
    const object = resource.normalized(before);
    await change(object, context);
    return stageChange(resource, context, entry, resource.normalized(object), before);
  });
}
