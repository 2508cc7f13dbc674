import { randomInt, randomUUID } from 'node:crypto';
import { alreadyExists, badRequest, invalid } from '#api/errors';
import { trackUpdate } from '#api/fields/update';
import type { KubeObject } from '#api/kind';
import { isDeleting } from '#api/meta';
import { dnsSubdomainProblems } from '#api/names';
import { toTime } from '#api/time';
import type { ApiRequest, Body } from '../request.ts';
import type { WriteContext } from './definition.ts';
import { decodeObject, placeAsRequested } from './form.ts';
import { metadataErrors, nameErrors } from './metadata-rules.ts';
import type { ObjectOutcome } from './outcome.ts';
import type { Resource } from './resource.ts';
import type { WithStatus } from './status.ts';
import { admissionOf, contextOf, mutated, stage, type Staged, transact, writerOf } from './write.ts';

/** No vowels, so that a suffix never spells a word. */
const SUFFIX_LETTERS = 'bcdfghjklmnpqrstvwxz2456789';
const SUFFIX_LENGTH = 5;
const MAX_GENERATED_NAME_LENGTH = 63;
const MAX_NAME_DRAWS = 8;

function drawName(resource: Resource, { generateName = '', namespace }: KubeObject['metadata']): string {
  for (let draws = 1; ; draws++) {
    let name = generateName.slice(0, MAX_GENERATED_NAME_LENGTH - SUFFIX_LENGTH);
    for (let letters = 0; letters < SUFFIX_LENGTH; letters++) name += SUFFIX_LETTERS[randomInt(SUFFIX_LETTERS.length)];
    if (draws === MAX_NAME_DRAWS || !resource.collection.get(resource.locate({ namespace, name }).key)) return name;
  }
}

/** Overwrites what only the server may decide. */
function giveIdentity(resource: Resource, object: WithStatus, { nowMs }: WriteContext): void {
  const { generation, status, custom } = resource.definition;
  const { metadata } = object;
  if (metadata.resourceVersion) throw badRequest('resourceVersion should not be set on objects to be created');
  if (!metadata.name && metadata.generateName) metadata.name = drawName(resource, metadata);
  metadata.uid = randomUUID();
  metadata.creationTimestamp = toTime(nowMs);
  metadata.deletionTimestamp = metadata.deletionGracePeriodSeconds = metadata.selfLink = undefined;
  if (generation) metadata.generation = 1;
  if (status && !status.settableOnCreate) object.status = custom ? undefined : {};
}

/** One try at storing a new object, whose managedFields are already worked out. */
export async function stageCreate(resource: Resource, context: WriteContext, sent: KubeObject): Promise<Staged> {
  const { definition, kind } = resource;
  const { request, transaction } = context;
  const change = { operation: 'CREATE', name: sent.metadata.name ?? '', object: sent, before: undefined } as const;
  const prepared = await mutated(context, admissionOf(resource, context, change));
  placeAsRequested(prepared, request, kind.namespaced);
  giveIdentity(resource, prepared, context);
  await definition.prepareCreate?.(prepared, context);

  const object = resource.normalized(prepared);
  const name = object.metadata.name ?? '';
  // Read first, so that a name that is taken is not reported as the claims that its holder has.
  const existing = name ? transaction.read(resource.locate(object.metadata)) : undefined;
  const errors = [
    ...nameErrors(object.metadata, (text) =>
      definition.nameProblems ? definition.nameProblems(text) : dnsSubdomainProblems(text),
    ),
    ...metadataErrors(object.metadata, undefined, definition.custom ?? false),
    ...((await definition.validate?.(object, undefined, context)) ?? []),
  ];
  if (errors.length > 0) throw invalid(kind, name, errors);
  await context.api.pipeline.validate(admissionOf(resource, context, { ...change, name, object }));
  if (existing) {
    const error = alreadyExists(kind, name);
    if (isDeleting(existing.parse())) error.message = `object is being deleted: ${error.message}`;
    throw error;
  }
  for (const warning of definition.warnings?.(object) ?? []) request.warnings.add(warning);
  return stage(resource, context, { object });
}

export async function createObject(resource: Resource, request: ApiRequest, body: Body): Promise<ObjectOutcome> {
  const staged = await transact(resource, contextOf(resource, request), (context) => {
    const sent = decodeObject(resource, request, body);
    placeAsRequested(sent, request, resource.kind.namespaced);
    sent.metadata.managedFields = trackUpdate({ ...writerOf(resource, context), before: undefined, after: sent });
    return stageCreate(resource, context, sent);
  });
  return resource.outcomeOf(201, staged.entry());
}
