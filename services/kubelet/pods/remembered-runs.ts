import type { ContainerStatus, PodStatus } from '#api/types';
import { latestFirst, type Run } from '../runtime/runtime.ts';

export const containerStatusesOf = (status: PodStatus): ContainerStatus[] => [
  ...(status.initContainerStatuses ?? []),
  ...(status.containerStatuses ?? []),
  ...(status.ephemeralContainerStatuses ?? []),
];

/** A status writes a run's id as `RUNTIME://ID`. */
export const runIdOf = (containerID: string | undefined): string => containerID?.split('://')[1] ?? '';

const msOf = (time: string | undefined): number => (time ? Date.parse(time) : 0);

function runOf(status: ContainerStatus): Run | undefined {
  const { running, terminated = running ? undefined : status.lastState?.terminated } = status.state ?? {};
  if (!running && !terminated) return undefined;
  return {
    id: runIdOf(terminated?.containerID ?? status.containerID),
    sandboxId: '',
    name: status.name,
    attempt: status.restartCount,
    state: 'exited',
    startedAtMs: msOf((terminated ?? running)?.startedAt),
    finishedAtMs: msOf(terminated?.finishedAt),
    exitCode: terminated?.exitCode ?? 137,
    reason: terminated ? (terminated.reason ?? '') : 'ContainerStatusUnknown',
    message: terminated ? (terminated.message ?? '') : 'The container runtime no longer knows this container',
    image: status.image,
    imageId: status.imageID,
    annotations: {},
  };
}

/**
 * Adds the runs that the pod's status tells of and the runtime has lost.
 * Without them, a node that lost its disk would run a finished container again and count restarts from zero.
 */
export function withRememberedRuns(runs: readonly Run[], status: PodStatus): Run[] {
  const lost = containerStatusesOf(status)
    .filter(({ name, restartCount }) => !runs.some((run) => run.name === name && run.attempt >= restartCount))
    .flatMap((containerStatus) => runOf(containerStatus) ?? []);
  return [...runs, ...lost].sort(latestFirst);
}
