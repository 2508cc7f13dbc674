import { toMillis, toUnits } from '#api/quantity';
import type { Pod } from '#api/types';
import type { Budget } from '../context.ts';
import type { AnyContainer } from '../pods/members.ts';
import type { ContainerLimits } from '../runtime/runtime.ts';

const CPU_PERIOD_MICROSECONDS = 100_000;
const MIN_CPU_QUOTA_MICROSECONDS = 1000;
const SHARES_PER_CORE = 1024;
const MIN_SHARES = 2;
const MAX_SHARES = 262_144;

const clamp = (value: number, min: number, max: number): number => Math.min(max, Math.max(min, Math.floor(value)));

/** When the node runs out of memory, the kernel first kills what asked for the least of it. */
function oomScoreOf({ status }: Pod, requestBytes: number, budget: Budget): number {
  if (status.qosClass === 'Guaranteed') return -997;
  if (status.qosClass === 'BestEffort') return 1000;
  return clamp(1000 - (1000 * requestBytes) / toUnits(budget.memory), 3, 999);
}

export function limitsOf(
  pod: Pod,
  { resources: { requests, limits } = {} }: AnyContainer,
  budget: Budget,
  hasCgroupV2: boolean,
): ContainerLimits {
  // The kernel refuses a quota above that of the node's own cgroup.
  const limitMillis = Math.min(toMillis(limits?.['cpu']), toMillis(budget.cpu));
  const quota = Math.max(MIN_CPU_QUOTA_MICROSECONDS, (limitMillis * CPU_PERIOD_MICROSECONDS) / 1000);
  const memoryBytes = toUnits(limits?.['memory']);
  return {
    cpuShares: clamp((toMillis(requests?.['cpu']) * SHARES_PER_CORE) / 1000, MIN_SHARES, MAX_SHARES),
    ...(limitMillis > 0 && { cpuPeriod: CPU_PERIOD_MICROSECONDS, cpuQuota: quota }),
    memoryLimitInBytes: memoryBytes,
    // This one counts memory and swap together, so the container gets no swap.
    memorySwapLimitInBytes: memoryBytes,
    oomScoreAdj: oomScoreOf(pod, toUnits(requests?.['memory']), budget),
    // Running out of memory ends all of a container's processes, so that none carries on without the others.
    // Version 1 has no such setting, and there runc refuses a container that asks for it.
    ...(hasCgroupV2 && { unified: { 'memory.oom.group': '1' } }),
  };
}
