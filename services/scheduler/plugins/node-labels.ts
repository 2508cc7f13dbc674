import { fits, MAX_SCORE, type SchedulerPlugin } from '../framework/plugin.ts';

const wrongLabels = ["node(s) didn't have the requested labels"];

/** The node has all of the labels, or with `presence` false none of them. */
export const checkNodeLabelPresence = (labels: readonly string[], presence: boolean): SchedulerPlugin => ({
  name: 'CheckNodeLabelPresence',
  retryOn: ['node-added', 'node-changed'],
  forPod: () => ({
    filter: (node) => (labels.every((label) => (node.label(label) !== undefined) === presence) ? fits : wrongLabels),
  }),
});

export const calculateNodeLabelPriority = (label: string, presence: boolean): SchedulerPlugin => ({
  name: 'CalculateNodeLabelPriority',
  forPod: () => ({ score: (node) => ((node.label(label) !== undefined) === presence ? MAX_SCORE : 0) }),
});
