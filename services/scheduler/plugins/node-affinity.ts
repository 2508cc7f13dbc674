import { matchesNodeTerm, podSelectsNode } from '#api/node-selector';
import { fits, type SchedulerPlugin } from '../framework/plugin.ts';

const otherHost = ["node(s) didn't match the requested node name"];
const notSelected = ["node(s) didn't match Pod's node affinity/selector"];

export const podFitsHost: SchedulerPlugin = {
  name: 'PodFitsHost',
  retryOn: ['node-added'],
  forPod: ({ spec: { nodeName } }) =>
    nodeName ? { filter: ({ name }) => (name === nodeName ? fits : otherHost) } : {},
};

export const podSelectorMatches: SchedulerPlugin = {
  name: 'PodSelectorMatches',
  retryOn: ['node-added', 'node-changed'],
  forPod(pod) {
    if (!pod.spec.nodeSelector && !pod.spec.affinity?.nodeAffinity) return {};
    return { filter: (node) => (podSelectsNode(pod, node) ? fits : notSelected) };
  },
};

export const nodeAffinityPriority: SchedulerPlugin = {
  name: 'NodeAffinityPriority',
  forPod({ spec }) {
    const terms = spec.affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution;
    if (!terms) return {};
    return {
      preference: (node) =>
        terms.reduce((sum, { weight, preference }) => sum + (matchesNodeTerm(preference, node) ? weight : 0), 0),
    };
  },
};
