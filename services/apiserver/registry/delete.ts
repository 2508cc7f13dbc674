import { decodeBody } from '#api/codec/decode';
import { conflict } from '#api/errors';
import { fieldError } from '#api/field-error';
import type { KubeObject } from '#api/kind';
import { isDeleting, type ObjectRef, refOfKey } from '#api/meta';
import { normalize } from '#api/schema/normalize';
import { schemaNamed } from '#api/schema/schema';
import { toTime } from '#api/time';
import type { DeleteOptions } from '#api/types';
import { unlessRefused } from '#client/client';
import type { ApiRequest, Body, MaybePromise } from '../request.ts';
import type { WriteContext } from './definition.ts';
import { FOREGROUND, ORPHAN } from './metadata-rules.ts';
import { booleanOption, integerOption, invalidOption, isDryRun } from './options.ts';
import { type ListOutcome, type ObjectOutcome, success } from './outcome.ts';
import { listEntries } from './read.ts';
import type { Resource } from './resource.ts';
import { stageChange } from './update.ts';
import { admissionOf, contextOf, isFreeToGo, readOrFail, stage, transact } from './write.ts';

export interface DeleteHooks<T> {
  /** Runs in each try, before the deletion is staged. It may refuse, or change other objects in the same commit. */
  alongside?(object: T, context: WriteContext): MaybePromise<void>;
}

/** Enough to fill a group commit, and few enough that other requests get their turn. */
const CONCURRENT_DELETES = 100;
/** A Time has four digits for its year. */
const LAST_TIME_MS = Date.UTC(9999, 0);
const POLICIES = ['Foreground', 'Background', 'Orphan'];

/** The options come in the body or, without one, in the query string. */
export function deleteOptionsOf(request: ApiRequest, { bytes, contentType }: Body): DeleteOptions {
  const { options: query } = request;
  const schema = schemaNamed('DeleteOptions');
  const options = normalize(
    schema,
    bytes.length > 0
      ? decodeBody(bytes, contentType, schema)
      : {
          gracePeriodSeconds: integerOption(query, 'gracePeriodSeconds'),
          orphanDependents: booleanOption(query, 'orphanDependents'),
          propagationPolicy: query.get('propagationPolicy'),
        },
  ) as DeleteOptions;
  const policy: string | undefined = options.propagationPolicy;
  if (policy !== undefined && !POLICIES.includes(policy)) {
    throw invalidOption(request, fieldError.notSupported('propagationPolicy', policy, [...POLICIES, 'nil']));
  }
  if (policy !== undefined && options.orphanDependents !== undefined) {
    throw invalidOption(
      request,
      fieldError.invalid('propagationPolicy', policy, 'orphanDependents and deletionPropagation cannot be both set'),
    );
  }
  return options;
}

function checkPreconditions({ kind }: Resource, { metadata }: KubeObject, { preconditions = {} }: DeleteOptions): void {
  for (const [field, label] of [
    ['uid', 'UID'],
    ['resourceVersion', 'ResourceVersion'],
  ] as const) {
    const expected = preconditions[field];
    if (expected === undefined || expected === metadata[field]) continue;
    throw conflict(
      kind,
      metadata.name,
      `Precondition failed: ${label} in precondition: ${expected}, ${label} in object meta: ${metadata[field]}`,
    );
  }
}

/** The garbage collector learns from a finalizer what to do with the dependents. */
function finalizersFor({ definition }: Resource, object: KubeObject, options: DeleteOptions): string[] | undefined {
  const { finalizers = [] } = object.metadata;
  const others = finalizers.filter((finalizer) => finalizer !== ORPHAN && finalizer !== FOREGROUND);
  const { orphanDependents } = options;
  const asked = orphanDependents === undefined ? options.propagationPolicy : orphanDependents ? 'Orphan' : 'Background';
  if (!asked && (others.length < finalizers.length || isDeleting(object))) return object.metadata.finalizers;
  const policy = asked ?? (definition.orphansByDefault ? 'Orphan' : 'Background');
  const all = [...others, ...(policy === 'Orphan' ? [ORPHAN] : policy === 'Foreground' ? [FOREGROUND] : [])];
  return all.length > 0 ? all : undefined;
}

/** A later delete can bring the deadline forward, but never put it off. */
function markDeleted(resource: Resource, object: KubeObject, options: DeleteOptions, context: WriteContext): void {
  const { definition } = resource;
  const { metadata } = object;
  metadata.finalizers = finalizersFor(resource, object, options);
  const graceSeconds = definition.gracePeriodSeconds?.(object, options) ?? 0;
  const earlierGraceSeconds = metadata.deletionGracePeriodSeconds ?? 0;
  if (metadata.deletionTimestamp && (options.gracePeriodSeconds === undefined || graceSeconds >= earlierGraceSeconds))
    return;
  const begunAtMs = metadata.deletionTimestamp
    ? Date.parse(metadata.deletionTimestamp) - earlierGraceSeconds * 1000
    : context.nowMs;
  const begins = !metadata.deletionTimestamp;
  metadata.deletionTimestamp = toTime(Math.min(begunAtMs + graceSeconds * 1000, LAST_TIME_MS));
  metadata.deletionGracePeriodSeconds = graceSeconds;
  if (begins && metadata.generation) metadata.generation++;
  if (begins) definition.prepareDelete?.(object, context);
}

export async function deleteObject(
  resource: Resource,
  request: ApiRequest,
  ref: ObjectRef,
  options: DeleteOptions,
  hooks?: DeleteHooks<KubeObject>,
): Promise<ObjectOutcome> {
  const { api, definition, kind } = resource;
  const dryRun = isDryRun(request, [...(options.dryRun ?? []), ...request.options.getAll('dryRun')]);
  const { staged, uid, gone } = await transact(resource, contextOf(resource, request, dryRun), async (context) => {
    const entry = readOrFail(resource, context, ref);
    const [before, object] = [await resource.objectOf(entry), await resource.objectOf(entry)];
    checkPreconditions(resource, before, options);
    // An eviction has been admitted as what it is.
    if (!request.subresource) {
      const admission = admissionOf(resource, context, {
        operation: 'DELETE',
        name: ref.name,
        object: undefined,
        before,
        options,
      });
      await api.pipeline.mutate(admission);
      await api.pipeline.validate(admission);
    }
    await hooks?.alongside?.(object, context);
    markDeleted(resource, object, options, context);
    const gone = isFreeToGo(resource, object);
    // A kind without a grace period never shows a deletion that is over at once.
    const shown = gone && !definition.gracePeriodSeconds && !isDeleting(before) ? before : undefined;
    return {
      staged: await (shown
        ? stage(resource, context, { object: shown, before, gone })
        : stageChange(resource, context, entry, object, before)),
      uid: before.metadata.uid,
      gone,
    };
  });
  const entry = staged.entry();
  if (!gone || definition.returnsDeleted || request.verb === 'deletecollection') return resource.outcomeOf(200, entry);
  return {
    ...success(200, { name: ref.name, group: kind.group || undefined, kind: kind.resource, uid }),
    changedAt: entry.version,
  };
}

export async function deleteCollection(
  resource: Resource,
  request: ApiRequest,
  options: DeleteOptions,
): Promise<ListOutcome> {
  const { entries, metadata } = await listEntries(resource, request);
  const deleted: ObjectOutcome[] = [];
  for (let from = 0; from < entries.length; from += CONCURRENT_DELETES) {
    const deletions = entries
      .slice(from, from + CONCURRENT_DELETES)
      .map(({ key }) => unlessRefused(deleteObject(resource, request, refOfKey(key), options), 'NotFound'));
    deleted.push(...(await Promise.all(deletions)).filter((outcome) => outcome !== undefined));
  }
  return {
    type: 'list',
    metadata,
    items: deleted.map(({ json }) => json),
    changedAt: resource.collection.history.latestVersion,
  };
}
