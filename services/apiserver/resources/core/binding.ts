import { withCondition } from '#api/conditions';
import { conflict, invalid, noSuchPath } from '#api/errors';
import { Binding, Pod } from '#api/kinds';
import { isDeleting } from '#api/meta';
import type { PodCondition } from '#api/types';
import { defineAction, defineResource } from '../../registry/definition.ts';
import type { Resource } from '../../registry/resource.ts';
import { faultsOf } from '../validation/field.ts';

function refusal({ metadata: { uid, resourceVersion } }: Binding, pod: Pod): string | undefined {
  const { name } = pod.metadata;
  if (uid && uid !== pod.metadata.uid) {
    return `Precondition failed: UID in precondition: ${uid}, UID in object meta: ${pod.metadata.uid}`;
  }
  if (resourceVersion && resourceVersion !== pod.metadata.resourceVersion) {
    return `Precondition failed: the pod is no longer at version ${resourceVersion}`;
  }
  if (isDeleting(pod)) return `pod ${name} is being deleted, cannot be assigned to a host`;
  if (pod.spec.nodeName) return `pod ${name} is already assigned to node "${pod.spec.nodeName}"`;
  return pod.spec.schedulingGates && `pod ${name} has non-empty .spec.schedulingGates`;
}

/** The only way to give an existing pod a node, and it works once. */
export const binding = defineAction<Pod, Binding>(Binding, async (sent, context, pods) => {
  const faults = faultsOf(sent, (field) => {
    field.at('target').at('kind').oneOf('Node');
    field.at('target').at('name').required();
  });
  if (faults.length > 0) throw invalid(Binding, context.request.name, faults);
  await pods.modify(context, (pod) => {
    const why = refusal(sent, pod);
    if (why) throw conflict({ group: '', resource: 'pods/binding' }, pod.metadata.name, why);
    pod.spec.nodeName = sent.target.name;
    if (sent.metadata.annotations)
      pod.metadata.annotations = { ...pod.metadata.annotations, ...sent.metadata.annotations };
    const scheduled = { type: 'PodScheduled', status: 'True' };
    pod.status.conditions = withCondition<PodCondition>(pod.status.conditions, scheduled, context.nowMs);
  });
});

/** The older address of the same action, where the body names the pod. */
export const bindings = defineResource(Binding, {
  answer(sent, context) {
    const pods = context.api.catalog.find(Pod) as Resource<Pod> | undefined;
    if (!pods) throw noSuchPath();
    return binding.run(sent, { ...context, request: { ...context.request, name: sent.metadata.name ?? '' } }, pods);
  },
});
