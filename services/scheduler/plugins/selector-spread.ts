import type { PodShape } from '../cluster/shape.ts';
import type { SchedulerPlugin } from '../framework/plugin.ts';
import { servicePeers } from './service-peers.ts';

/** Prefers nodes with the fewest of the pod's siblings: its controller's pods, or without a controller its Services'. */
export const selectorSpreadPriority: SchedulerPlugin = {
  name: 'SelectorSpreadPriority',
  forPod(pod, cluster) {
    if (pod.spec.topologySpreadConstraints?.length) return {};
    const { controllerUid } = pod;
    const isSibling = controllerUid
      ? (other: PodShape) => other.controllerUid === controllerUid
      : servicePeers(pod, cluster);
    if (!isSibling) return {};
    return {
      preference: (node) => -node.pods.filter((other) => !other.isTerminating && isSibling(other.shape)).length,
    };
  },
};
