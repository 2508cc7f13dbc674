import type { NodeState } from '../cluster/node-state.ts';
import type { PodShape } from '../cluster/shape.ts';
import { MAX_SCORE, type SchedulerPlugin } from '../framework/plugin.ts';

export const podFitsResources: SchedulerPlugin = {
  name: 'PodFitsResources',
  retryOn: ['node-added', 'node-changed', 'pod-removed'],
  forPod(pod) {
    const wanted = [...pod.requests].filter(([, amount]) => amount > 0);
    return {
      filter: (node) =>
        wanted
          .filter(([resource, amount]) => node.requested(resource) + amount > node.allocatable(resource))
          .map(([resource]) => (resource === 'pods' ? 'Too many pods' : `Insufficient ${resource}`)),
    };
  },
};

/** How much of a resource the node would have given out with the pod on it. It is never more than the capacity. */
interface Usage {
  readonly used: number;
  readonly capacity: number;
}

function usageOf(resource: string, pod: PodShape, node: NodeState): Usage {
  const capacity = node.allocatable(resource);
  const used = node.requested(resource) + (pod.requests.get(resource) ?? 0);
  return used >= capacity ? { used: 1, capacity: 1 } : { used, capacity };
}

const usagePriority = (name: string, score: (cpu: Usage, memory: Usage) => number): SchedulerPlugin => ({
  name,
  forPod: (pod) => ({ score: (node) => score(usageOf('cpu', pod, node), usageOf('memory', pod, node)) }),
});

const integerMean = (one: number, other: number): number => Math.floor((one + other) / 2);
const tenthsFree = ({ used, capacity }: Usage): number => Math.floor(((capacity - used) * MAX_SCORE) / capacity);
const tenthsUsed = ({ used, capacity }: Usage): number => Math.floor((used * MAX_SCORE) / capacity);

export const leastRequestedPriority = usagePriority('LeastRequestedPriority', (cpu, memory) =>
  integerMean(tenthsFree(cpu), tenthsFree(memory)),
);

export const mostRequestedPriority = usagePriority('MostRequestedPriority', (cpu, memory) =>
  integerMean(tenthsUsed(cpu), tenthsUsed(memory)),
);

/** In floating point 0.8 − 0.5 is a little over 0.3, which would cost a whole point. */
const ROUNDING_ERROR = 1e-9;

export const balancedResourceAllocation = usagePriority('BalancedResourceAllocation', (cpu, memory) => {
  const imbalance = Math.abs(cpu.used / cpu.capacity - memory.used / memory.capacity);
  return Math.floor(MAX_SCORE - imbalance * MAX_SCORE + ROUNDING_ERROR);
});
