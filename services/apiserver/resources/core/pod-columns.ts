import { isSidecar } from '#api/pod-resources';
import { isInitializing, isServing, podStatusWord, sidecarStatuses } from '#api/pod-status-word';
import type { Pod } from '#api/types';
import type { Column } from '../../registry/definition.ts';
import { ageColumn, ageOf, NONE, textColumn, wideColumn } from '../columns.ts';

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
