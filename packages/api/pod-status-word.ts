import type { ContainerStateTerminated, ContainerStatus, Pod } from '#api/types';
import { conditionHolds, findCondition } from './conditions.ts';
import { isDeleting } from './meta.ts';
import { isSidecar } from './pod-resources.ts';
import { isPodFinished, isPodReady } from './pod-state.ts';

const describeExit = ({ reason, signal, exitCode }: ContainerStateTerminated): string =>
  reason ?? (signal ? `Signal:${signal}` : `ExitCode:${exitCode}`);

export function sidecarStatuses({ spec, status }: Pod): ContainerStatus[] {
  const names = new Set(spec.initContainers?.filter(isSidecar).map(({ name }) => name));
  return status.initContainerStatuses?.filter(({ name }) => names.has(name)) ?? [];
}

/** The index of the init container that the pod is waiting for, or -1. */
function blockingIndex(pod: Pod): number {
  const sidecars = new Set(sidecarStatuses(pod));
  const isPassed = (container: ContainerStatus): boolean | undefined =>
    container.state?.terminated?.exitCode === 0 || (sidecars.has(container) && container.started);
  return pod.status.initContainerStatuses?.findIndex((container) => !isPassed(container)) ?? -1;
}

export const isInitializing = (pod: Pod): boolean =>
  blockingIndex(pod) >= 0 && !conditionHolds(pod.status.conditions, 'Initialized');

function initReason(pod: Pod): string | undefined {
  const index = blockingIndex(pod);
  if (index < 0) return undefined;
  const { terminated, waiting } = pod.status.initContainerStatuses?.[index]?.state ?? {};
  if (terminated) return `Init:${describeExit(terminated)}`;
  if (waiting?.reason && waiting.reason !== 'PodInitializing') return `Init:${waiting.reason}`;
  return `Init:${index}/${pod.spec.initContainers?.length ?? 0}`;
}

export const isServing = ({ ready, state }: ContainerStatus): boolean => ready && state?.running !== undefined;

function containerReason(pod: Pod): string | undefined {
  const containers = pod.status.containerStatuses ?? [];
  const reasons = containers.map(
    ({ state }) => state?.waiting?.reason ?? (state?.terminated && describeExit(state.terminated)),
  );
  const first = reasons.find(Boolean);
  if (first !== 'Completed') return first;
  if (containers.some(isServing) && isPodReady(pod)) return 'Running';
  const failure = reasons.find((_, index) => containers[index]?.state?.terminated?.exitCode);
  return failure ?? (containers.some(isServing) ? 'NotReady' : first);
}

/** The one word that says most about the pod. No field holds it. */
export function podStatusWord(pod: Pod): string {
  const { reason, phase = '', conditions } = pod.status;
  if (isDeleting(pod) && reason === 'NodeLost') return 'Unknown';
  if (isDeleting(pod) && !isPodFinished(pod)) return 'Terminating';
  const isGated = findCondition(conditions, 'PodScheduled')?.reason === 'SchedulingGated';
  const ofContainers = isInitializing(pod) ? undefined : containerReason(pod);
  return ofContainers ?? initReason(pod) ?? (isGated ? 'SchedulingGated' : (reason ?? phase));
}
