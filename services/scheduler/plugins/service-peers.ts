import { hasLabels } from '#api/label-selector';
import type { PodShape } from '../cluster/shape.ts';
import type { ClusterView } from '../framework/plugin.ts';

/** A test for being behind one of the pod's Services, or undefined when the pod is behind none. */
export function servicePeers(pod: PodShape, { services }: ClusterView): ((other: PodShape) => boolean) | undefined {
  const selectors = services
    .inNamespace(pod.namespace)
    .map(({ spec }) => spec.selector ?? {})
    .filter((selector) => Object.keys(selector).length > 0 && hasLabels(selector, pod.labels));
  if (selectors.length === 0) return undefined;
  return ({ namespace, labels }) =>
    namespace === pod.namespace && selectors.some((selector) => hasLabels(selector, labels));
}
