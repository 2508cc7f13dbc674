import { blockingTaint, isTolerated } from '#api/taints';
import type { Taint } from '#api/types';
import { fits, type SchedulerPlugin } from '../framework/plugin.ts';

const cordon: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };
const cordoned = ['node(s) were unschedulable'];

/** A cordon works at once, without waiting for the controller to turn it into a taint. */
export const checkNodeUnschedulable: SchedulerPlugin = {
  name: 'CheckNodeUnschedulable',
  retryOn: ['node-added', 'node-changed'],
  forPod(pod, { nodes }) {
    if (isTolerated(cordon, pod.spec.tolerations) || !nodes.some(({ spec }) => spec.unschedulable)) return {};
    return { filter: ({ spec }) => (spec.unschedulable ? cordoned : fits) };
  },
};

export const podToleratesNodeTaints: SchedulerPlugin = {
  name: 'PodToleratesNodeTaints',
  retryOn: ['node-added', 'node-changed'],
  forPod: (pod) => ({
    filter({ spec }) {
      const taint = blockingTaint(pod, spec.taints);
      return taint ? [`node(s) had untolerated taint {${taint.key}: ${taint.value ?? ''}}`] : fits;
    },
  }),
};

export const taintTolerationPriority: SchedulerPlugin = {
  name: 'TaintTolerationPriority',
  forPod(pod, { nodes }) {
    const discourages = (taint: Taint): boolean =>
      taint.effect === 'PreferNoSchedule' && !isTolerated(taint, pod.spec.tolerations);
    if (!nodes.some(({ spec }) => spec.taints?.some(discourages))) return {};
    return { preference: ({ spec }) => -(spec.taints ?? []).filter(discourages).length };
  },
};
