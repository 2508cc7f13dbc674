import { invalid } from '#api/errors';
import { fieldError } from '#api/field-error';
import { trackUpdate } from '#api/fields/update';
import { isObject } from '#api/json-value';
import type { KubeObject } from '#api/kind';
import { Scale } from '#api/kinds';
import { formatLabelSelector, type Labels } from '#api/label-selector';
import type { ApiRequest, Body } from '../request.ts';
import type { ResourceTraits } from './definition.ts';
import { formOf, placeAsRequested } from './form.ts';
import { objectOutcome, type ObjectOutcome } from './outcome.ts';
import { setValueAt, valueAt } from './paths.ts';
import { proposalOf } from './proposal.ts';
import { getEntry } from './read.ts';
import type { Resource } from './resource.ts';
import { checkSentIdentity, finishUpdate, stageChange } from './update.ts';
import { admissionOf, contextOf, mutated, readOrFail, transact, writerOf } from './write.ts';

type ScalePaths = NonNullable<ResourceTraits<KubeObject>['scale']>;

function selectorText(selector: unknown): string | undefined {
  if (!isObject(selector)) return typeof selector === 'string' ? selector : undefined;
  const isPlainMap = Object.values(selector).every((value) => typeof value === 'string');
  return formatLabelSelector(isPlainMap ? { matchLabels: selector as Labels } : selector);
}

function scaleOf(object: KubeObject, paths: ScalePaths): Scale {
  const { name, namespace, uid, resourceVersion, creationTimestamp } = object.metadata;
  return {
    kind: 'Scale',
    apiVersion: 'autoscaling/v1',
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp },
    spec: { replicas: Number(valueAt(object, paths.desired)) || undefined },
    status: {
      replicas: Number(valueAt(object, paths.observed)) || 0,
      selector: selectorText(paths.selector && valueAt(object, paths.selector)),
    },
  };
}

export async function getScale(resource: Resource, paths: ScalePaths, request: ApiRequest): Promise<ObjectOutcome> {
  return objectOutcome(200, Scale, scaleOf(await resource.objectOf(await getEntry(resource, request)), paths));
}

/** Admission sees a Scale. What is validated and stored is the object behind it. */
export async function updateScale(
  resource: Resource,
  paths: ScalePaths,
  request: ApiRequest,
  body: Body,
): Promise<ObjectOutcome> {
  const form = formOf(Scale);
  const proposal = proposalOf(form, request, body);
  const staged = await transact(resource, contextOf(resource, request), async (context) => {
    const entry = readOrFail(resource, context, request);
    const [before, scaled] = [await resource.objectOf(entry), await resource.objectOf(entry)];
    const writer = writerOf(resource, context);
    const current = scaleOf(before, paths);
    // The Scale has no managedFields, so an apply finds nobody's field in its way.
    const sent = proposal.over(proposal.isApply ? undefined : current, writer);
    placeAsRequested(sent, request, resource.kind.namespaced);
    checkSentIdentity(resource, sent, before);

    const admission = admissionOf(form, context, {
      operation: 'UPDATE',
      name: request.name,
      object: sent,
      before: current,
    });
    const { replicas = 0 } = ((await mutated(context, admission)) as Scale).spec;
    if (replicas < 0)
      throw invalid(Scale, request.name, [
        fieldError.invalid('spec.replicas', replicas, 'must be greater than or equal to 0'),
      ]);
    setValueAt(scaled, paths.desired, replicas);
    scaled.metadata.managedFields = trackUpdate({ ...writer, before, after: scaled });
    const object = await finishUpdate(resource, context, scaled, before);
    await context.api.pipeline.validate(admission);
    return stageChange(resource, context, entry, object, before);
  });
  const entry = staged.entry();
  return { ...objectOutcome(200, Scale, scaleOf(await resource.objectOf(entry), paths)), changedAt: entry.version };
}
