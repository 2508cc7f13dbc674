// Which pod must go when the node runs short, or a pod uses more disk than it may.
import { amountOf, podLimits, podRequests } from '#api/pod-resources';
import { toUnits } from '#api/quantity';
import type { Pod } from '#api/types';
import type { RunUsage } from '../runtime/runtime.ts';
import { isStaticUid } from '../sources/manifest.ts';

export type ScarceResource = 'memory' | 'ephemeral-storage';

/** From here on a pod's priority is a system class's. */
const CRITICAL_PRIORITY = 2_000_000_000;

export interface PodUsage {
  readonly pod: Pod;
  readonly runs: readonly RunUsage[];
  /** By the name of each emptyDir. */
  readonly volumeBytes: ReadonlyMap<string, number>;
  readonly logBytes: number;
}

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

export function bytesUsed({ pod, runs, volumeBytes, logBytes }: PodUsage, resource: ScarceResource): number {
  if (resource === 'memory') return sum(runs.map(({ workingSetBytes }) => workingSetBytes));
  const onDisk = (pod.spec.volumes ?? []).filter(({ emptyDir }) => emptyDir?.medium !== 'Memory');
  return (
    logBytes +
    sum(runs.map((run) => run.writableLayerBytes)) +
    sum(onDisk.map(({ name }) => volumeBytes.get(name) ?? 0))
  );
}

/** A static pod would only come back, and the node may depend on a critical one. */
export const isEvictable = ({ metadata, spec }: Pod): boolean =>
  (spec.priority ?? 0) < CRITICAL_PRIORITY && !isStaticUid(metadata.uid);

/** First those that use more than they asked for, among them the least important, and among those the greediest. */
export function chooseVictim(usages: readonly PodUsage[], resource: ScarceResource): Pod | undefined {
  const ranked = usages
    .filter(({ pod }) => isEvictable(pod))
    .map((usage) => ({
      pod: usage.pod,
      priority: usage.pod.spec.priority ?? 0,
      excess: bytesUsed(usage, resource) - amountOf(resource, podRequests(usage.pod).get(resource)),
    }))
    .sort((a, b) => Number(b.excess > 0) - Number(a.excess > 0) || a.priority - b.priority || b.excess - a.excess);
  return ranked[0]?.pod;
}

export const hasStorageLimit = (pod: Pod): boolean =>
  podLimits(pod).has('ephemeral-storage') || (pod.spec.volumes ?? []).some(({ emptyDir }) => emptyDir?.sizeLimit);

/** Says which of its own limits the pod has passed, if any. */
export function exceededStorageLimit(usage: PodUsage): string | undefined {
  const { pod, volumeBytes } = usage;
  for (const { name, emptyDir: { sizeLimit } = {} } of pod.spec.volumes ?? []) {
    if (toUnits(sizeLimit) > 0 && (volumeBytes.get(name) ?? 0) > toUnits(sizeLimit)) {
      return `Usage of EmptyDir volume "${name}" exceeds the limit "${sizeLimit}". `;
    }
  }
  const limit = podLimits(pod).get('ephemeral-storage');
  if (toUnits(limit) === 0 || bytesUsed(usage, 'ephemeral-storage') <= toUnits(limit)) return undefined;
  return `Pod ephemeral local storage usage exceeds the total limit of containers ${limit}. `;
}
