// What create, update and delete share: the transaction around a try, admission, and staging the result.
import { conflict, notFound } from '#api/errors';
import type { Writer } from '#api/fields/managers';
import type { KubeObject } from '#api/kind';
import type { ObjectRef } from '#api/meta';
import { toTime } from '#api/time';
import type { AdmissionRequest } from '../pipeline.ts';
import type { ApiRequest } from '../request.ts';
import { Entry, storedJsonOf } from '../storage/entry.ts';
import type { Edit } from '../storage/transaction.ts';
import type { RequestContext, WriteContext } from './definition.ts';
import { adopt, type Form } from './form.ts';
import { isDryRun, managerOf } from './options.ts';
import type { Resource } from './resource.ts';

/** What a try has staged. Once the transaction has committed, this gives the object as it then is. */
export interface Staged {
  readonly created?: boolean;
  entry(): Entry;
}

export function contextOf({ api }: Resource, request: ApiRequest, dryRun: boolean = isDryRun(request)): RequestContext {
  return { api, request, nowMs: api.clock.nowMs(), dryRun };
}

export function transact<R>(
  { definition }: Resource,
  context: RequestContext,
  attempt: (context: WriteContext) => Promise<R>,
): Promise<R> {
  const { api, request, dryRun } = context;
  const { term, unhurried } = request;
  // A full etcd must not stop the deletions that would make room.
  const essential = definition.essential || request.verb.startsWith('delete');
  return api.storage.transact({ dryRun, term, essential, unhurried }, (transaction) =>
    attempt({ ...context, transaction }),
  );
}

export function readOrFail(resource: Resource, { transaction }: WriteContext, ref: ObjectRef): Entry {
  const entry = transaction.read(resource.locate(ref));
  if (!entry) throw notFound(resource.kind, ref.name);
  return entry;
}

export function admissionOf(
  form: Form,
  { request, dryRun, transaction }: RequestContext & Partial<WriteContext>,
  change: Pick<AdmissionRequest, 'operation' | 'name' | 'object' | 'before' | 'options'>,
): AdmissionRequest {
  return { request, kind: form.kind, dryRun, transaction, adopt: (json) => adopt(form, json), ...change };
}

/** Runs mutating admission, and resolves to the object as that left it. */
export async function mutated({ api }: RequestContext, admission: AdmissionRequest): Promise<KubeObject> {
  await api.pipeline.mutate(admission);
  return admission.object as KubeObject;
}

/** Who is writing, and what they can come to own through this endpoint. */
export function writerOf(resource: Resource, { request, nowMs }: RequestContext): Writer {
  const { schema, apiVersion, definition, subresources } = resource;
  const part = subresources.get(request.subresource);
  return {
    schema,
    apiVersion,
    manager: managerOf(request),
    subresource: request.subresource || undefined,
    now: toTime(nowMs),
    owns: (field) => (part?.type === 'part' ? part.owns.includes(field) : field !== 'status' || !definition.status),
  };
}

function stageClaims(
  resource: Resource,
  { transaction }: WriteContext,
  now: KubeObject | undefined,
  before: KubeObject | undefined,
): void {
  const { definition, kind } = resource;
  if (!definition.claims) return;
  const [wanted, held] = [new Set(now && definition.claims(now)), new Set(before && definition.claims(before))];
  for (const name of held) if (!wanted.has(name)) transaction.release(name);
  for (const name of wanted) {
    if (!now || held.has(name)) continue;
    if (transaction.isClaimed(name)) throw conflict(kind, now.metadata.name, `${name} is taken`);
    transaction.claim(name, resource.locate(now.metadata));
  }
}

function committedEntry(resource: Resource, { key, version }: Edit, storedJson: Buffer, earlierVersion: number): Entry {
  const cached = resource.collection.get(key);
  if (cached && cached.version === version) return cached;
  // A dry run has no version of its own.
  const shown = version ?? earlierVersion;
  return shown > 0 ? Entry.fromStored(key, shown, storedJson) : new Entry(key, 0, storedJson);
}

/** Stages `object` in the place of `before`. With `gone`, it stages the removal, and `object` is only what the reply shows. */
export async function stage(
  resource: Resource,
  context: WriteContext,
  { object, before, gone }: { object: KubeObject; before?: KubeObject; gone?: boolean },
): Promise<Staged> {
  const location = resource.locate(object.metadata);
  const stored = (await resource.definition.conversion?.toStored(object)) ?? object;
  stageClaims(resource, context, gone ? undefined : object, before);
  const edit = gone ? context.transaction.remove(location) : context.transaction.put(location, stored);
  // Bytes and not the object, which the garbage collector would have to move about until the commit.
  const [json, earlierVersion] = [edit.json ?? storedJsonOf(stored), Number(stored.metadata.resourceVersion ?? 0)];
  return { created: !before, entry: () => committedEntry(resource, edit, json, earlierVersion) };
}

/** Whether a deletion has begun and nothing holds the object any longer. */
export function isFreeToGo({ definition }: Resource, object: KubeObject): boolean {
  const { deletionTimestamp, deletionGracePeriodSeconds, finalizers } = object.metadata;
  return (
    Boolean(deletionTimestamp) && !deletionGracePeriodSeconds && !finalizers?.length && !definition.isHeld?.(object)
  );
}
