import type { Profile, SchedulerPlugin } from './framework/plugin.ts';
import { noDiskConflict } from './plugins/disk-conflict.ts';
import { podFitsHost, podSelectorMatches, nodeAffinityPriority } from './plugins/node-affinity.ts';
import { interPodAffinityPriority, matchInterPodAffinity } from './plugins/pod-affinity.ts';
import { podFitsPorts } from './plugins/ports.ts';
import {
  balancedResourceAllocation,
  leastRequestedPriority,
  mostRequestedPriority,
  podFitsResources,
} from './plugins/resources.ts';
import { selectorSpreadPriority } from './plugins/selector-spread.ts';
import { checkNodeUnschedulable, podToleratesNodeTaints, taintTolerationPriority } from './plugins/taints.ts';
import { evenPodsSpread, evenPodsSpreadPriority } from './plugins/topology-spread.ts';
import { noUnsupportedDrivers } from './plugins/unsupported-drivers.ts';
import { checkVolumeBinding, noClaimConflict } from './plugins/volume-binding.ts';

/** No policy can leave these out: without them pods would go to dead nodes, or to nodes where they can never start. */
export const mandatoryPredicates: readonly SchedulerPlugin[] = [
  checkNodeUnschedulable,
  podToleratesNodeTaints,
  noUnsupportedDrivers,
  checkVolumeBinding,
  noClaimConflict,
];

/** An unfit node is counted under the first of these that turns it away. */
const predicates: readonly SchedulerPlugin[] = [
  ...mandatoryPredicates,
  podFitsHost,
  podSelectorMatches,
  podFitsPorts,
  podFitsResources,
  noDiskConflict,
  evenPodsSpread,
  matchInterPodAffinity,
];

/** Each of these outweighs all that the scheduler would do unasked. */
const usersWishes: Profile['priorities'] = [
  { plugin: taintTolerationPriority, weight: 6 },
  { plugin: nodeAffinityPriority, weight: 5 },
  { plugin: interPodAffinityPriority, weight: 5 },
  { plugin: evenPodsSpreadPriority, weight: 5 },
];

export const providerNames = ['DefaultProvider', 'ClusterAutoscalerProvider'] as const;

export const providers: Record<(typeof providerNames)[number], Profile> = {
  DefaultProvider: {
    predicates,
    priorities: [
      ...usersWishes,
      { plugin: selectorSpreadPriority, weight: 2 },
      { plugin: leastRequestedPriority, weight: 1 },
      { plugin: balancedResourceAllocation, weight: 1 },
    ],
  },
  /** Packs pods together, so that nodes fall empty and can be removed. */
  ClusterAutoscalerProvider: {
    predicates,
    priorities: [
      ...usersWishes,
      { plugin: selectorSpreadPriority, weight: 1 },
      { plugin: mostRequestedPriority, weight: 1 },
      { plugin: balancedResourceAllocation, weight: 1 },
    ],
  },
};
