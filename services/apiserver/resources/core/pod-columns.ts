import { conditionHolds, findCondition } from '#api/conditions';
import { isDeleting } from '#api/meta';
import { isSidecar } from '#api/pod-resources';
import { isPodFinished, isPodReady } from '#api/pod-state';
import type { ContainerStateTerminated, ContainerStatus, Pod } from '#api/types';
import type { Column } from '../../registry/definition.ts';
import { ageColumn, ageOf, NONE, textColumn, wideColumn } from '../columns.ts';

const describeExit = ({ reason, signal, exitCode }: ContainerStateTerminated): string =>
  reason ?? (signal ? `Signal:${signal}` : `ExitCode:${exitCode}`);

function sidecarStatuses({ spec, status }: Pod): ContainerStatus[] {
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

const isInitializing = (pod: Pod): boolean =>
  blockingIndex(pod) >= 0 && !conditionHolds(pod.status.conditions, 'Initialized');

function initReason(pod: Pod): string | undefined {
  const index = blockingIndex(pod);
  if (index < 0) return undefined;
  const { terminated, waiting } = pod.status.initContainerStatuses?.[index]?.state ?? {};
  if (terminated) return `Init:${describeExit(terminated)}`;
  if (waiting?.reason && waiting.reason !== 'PodInitializing') return `Init:${waiting.reason}`;
  return `Init:${index}/${pod.spec.initContainers?.length ?? 0}`;
}

const isServing = ({ ready, state }: ContainerStatus): boolean => ready && state?.running !== undefined;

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

function showReady(pod: Pod): string {
  const total = pod.spec.containers.length + (pod.spec.initContainers?.filter(isSidecar).length ?? 0);
  const sidecars = sidecarStatuses(pod).filter(({ started, ready }) => started && ready);
  const others = isInitializing(pod) ? [] : (pod.status.containerStatuses?.filter(isServing) ?? []);
  return `${sidecars.length + others.length}/${total}`;
}

function showRestarts(pod: Pod, nowMs: number): string {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status;
  const counted = isInitializing(pod) ? initContainerStatuses : [...sidecarStatuses(pod), ...containerStatuses];
  const restarts = counted.reduce((sum, { restartCount }) => sum + restartCount, 0);
  const latest = counted
    .flatMap(({ lastState }) => lastState?.terminated?.finishedAt ?? [])
    .sort()
    .at(-1);
  return restarts > 0 && latest ? `${restarts} (${ageOf(latest, nowMs)} ago)` : String(restarts);
}

function showReadinessGates({ spec: { readinessGates }, status }: Pod): string {
  if (!readinessGates) return NONE;
  const held = new Set(status.conditions?.filter((condition) => condition.status === 'True').map(({ type }) => type));
  return `${readinessGates.filter(({ conditionType }) => held.has(conditionType)).length}/${readinessGates.length}`;
}

export const podColumns: Column<Pod>[] = [
  textColumn('Ready', showReady),
  textColumn('Status', podStatusWord),
  textColumn('Restarts', showRestarts),
  ageColumn,
  wideColumn('IP', ({ status }) => status.podIP ?? NONE),
  wideColumn('Node', ({ spec }) => spec.nodeName ?? NONE),
  wideColumn('Nominated Node', ({ status }) => status.nominatedNodeName ?? NONE),
  wideColumn('Readiness Gates', showReadinessGates),
];
