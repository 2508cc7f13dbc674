import { methodNotAllowed, noSuchPath } from '#api/errors';
import { apiVersionOf, type KubeObject } from '#api/kind';
import type { ApiRequest, Body, MaybePromise } from '../request.ts';
import { createObject } from './create.ts';
import type { RequestContext } from './definition.ts';
import { deleteCollection, deleteObject, deleteOptionsOf } from './delete.ts';
import { decodeObject, type Form, formOf, placeAsRequested } from './form.ts';
import { objectOutcome, type Outcome, success } from './outcome.ts';
import { getEntry, listObjects } from './read.ts';
import type { Resource } from './resource.ts';
import { getScale, updateScale } from './scale.ts';
import { updateObject } from './update.ts';
import { admissionOf, contextOf, mutated } from './write.ts';

export const PART_VERBS = ['get', 'patch', 'update'];

/** Refuses a path or a verb that the resource does not have. */
export function checkServed({ definition, kind, subresources, verbs }: Resource, request: ApiRequest): void {
  const { verb, name, namespace } = request;
  const acrossNamespaces = kind.namespaced && !namespace;
  const isCollectionRead = verb === 'list' || verb === 'watch';
  if (acrossNamespaces ? name && !isCollectionRead : namespace && !kind.namespaced && kind.resource !== 'namespaces')
    throw noSuchPath();

  let allowed: readonly string[] = verbs;
  if (request.subresource) {
    const subresource = subresources.get(request.subresource);
    if (!subresource && !(request.subresource === 'scale' && definition.scale)) throw noSuchPath();
    allowed = subresource?.type === 'action' ? ['create'] : (subresource?.verbs ?? PART_VERBS);
  }
  const needsName = verb !== 'deletecollection' && (verb !== 'create' || request.subresource !== '');
  const fits = isCollectionRead || (!acrossNamespaces && needsName === (name !== ''));
  if (!allowed.includes(verb) || !fits) throw methodNotAllowed();
  if (definition.deprecation) request.warnings.add(definition.deprecation);
}

/** A create that is admitted like any other, but is acted on rather than stored. */
async function act(
  resource: Resource,
  form: Form,
  request: ApiRequest,
  body: Body,
  run: (sent: KubeObject, context: RequestContext) => MaybePromise<object | void>,
): Promise<Outcome> {
  const context = contextOf(resource, request);
  const sent = decodeObject(form, request, body);
  if (request.name) sent.metadata.name ||= request.name;
  placeAsRequested(sent, request, resource.kind.namespaced);
  const admission = admissionOf(form, context, {
    operation: 'CREATE',
    name: sent.metadata.name ?? '',
    object: sent,
    before: undefined,
  });
  const admitted = await mutated(context, admission);
  await context.api.pipeline.validate(admission);
  const reply = await run(admitted, context);
  const { kind } = form;
  const outcome = reply
    ? objectOutcome(201, kind, { kind: kind.kind, apiVersion: apiVersionOf(kind), ...reply })
    : success(201);
  return { ...outcome, changedAt: resource.collection.history.latestVersion };
}

/** Carries out a request that has passed the pipeline's guard and `checkServed`, and is neither a watch nor a connection. */
export async function serveVerb(resource: Resource, request: ApiRequest, body: Body): Promise<Outcome> {
  const { definition } = resource;
  const subresource = resource.subresources.get(request.subresource);
  const scale = request.subresource === 'scale' ? definition.scale : undefined;
  if (subresource?.type === 'connect') throw methodNotAllowed();
  if (subresource?.type === 'action') {
    return act(resource, formOf(subresource.kind), request, body, (sent, context) =>
      subresource.run(sent, context, resource),
    );
  }
  switch (request.verb) {
    case 'get':
      return scale ? getScale(resource, scale, request) : resource.outcomeOf(200, await getEntry(resource, request));
    case 'list':
      return listObjects(resource, request);
    case 'create':
      if (!definition.answer) return createObject(resource, request, body);
      return act(resource, resource, request, body, (sent, context) => definition.answer?.(sent, context));
    case 'update':
    case 'patch':
      return scale ? updateScale(resource, scale, request, body) : updateObject(resource, request, body);
    case 'delete':
      return deleteObject(resource, request, request, deleteOptionsOf(request, body));
    case 'deletecollection':
      return deleteCollection(resource, request, deleteOptionsOf(request, body));
    default:
      throw methodNotAllowed();
  }
}
