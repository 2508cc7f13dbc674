import { toTime } from '#api/time';
import type { ContainerState, ContainerStatus } from '#api/types';
import type { Run } from '../runtime/runtime.ts';
import { startKey } from './actions.ts';
import type { Member } from './members.ts';
import { restartAtMs } from './plan.ts';
import { containerStatusesOf } from './remembered-runs.ts';
import { resourcesOf, restartDelayMs } from './run-notes.ts';
import { isAlive, mustEnd, type PodView, readySandbox, restarts, runsOf } from './view.ts';

export function containerStatusOf(view: PodView, member: Member, runtimeName: string): ContainerStatus {
  const { name, image = '', resources, volumeMounts } = member.container;
  const [run, runBefore] = runsOf(view, member);
  const common = {
    name,
    volumeMounts: volumeMounts?.map(({ name, mountPath, readOnly }) => ({ name, mountPath, readOnly })),
  };
  if (run === undefined) {
    const reason = view.pod.spec.initContainers?.length ? 'PodInitializing' : 'ContainerCreating';
    const state = setbackOf(view, member) ?? { waiting: { reason } };
    return { ...common, state, lastState: {}, ready: false, started: false, restartCount: 0, image, imageID: '' };
  }
  const health = run.state === 'running' ? view.health.get(run.id) : undefined;
  const waiting = waitingToRestart(view, member, run);
  const lastRun = waiting ? run : runBefore;
  const isReady = health?.ready === true && !run.heldUnready && readySandbox(view)?.id === run.sandboxId;
  return {
    ...common,
    state: waiting ?? stateOf(run, runtimeName),
    lastState: lastRun ? stateOf(lastRun, runtimeName) : rememberedLastState(view, run),
    ready:
      member.role === 'init' ? run.state === 'exited' && run.exitCode === 0 : member.role !== 'ephemeral' && isReady,
    started: health?.started ?? false,
    restartCount: run.attempt,
    image: run.image,
    imageID: run.imageId,
    containerID: `${runtimeName}://${run.id}`,
    allocatedResources: resources?.requests,
    resources: resourcesOf(run, view.resized),
  };
}

function stateOf(run: Run, runtimeName: string): ContainerState {
  const startedAt = run.startedAtMs > 0 ? toTime(run.startedAtMs) : undefined;
  if (isAlive(run)) return { running: { startedAt } };
  return {
    terminated: {
      exitCode: run.exitCode,
      reason: run.reason,
      message: run.message || undefined,
      startedAt,
      finishedAt: run.finishedAtMs > 0 ? toTime(run.finishedAtMs) : undefined,
      containerID: `${runtimeName}://${run.id}`,
    },
  };
}

/** For when the runtime has lost the run before this one. */
function rememberedLastState({ pod }: PodView, run: Run): ContainerState {
  const previous = containerStatusesOf(pod.status).find(({ name }) => name === run.name);
  if (previous?.state?.terminated && previous.restartCount < run.attempt) return previous.state;
  return run.attempt > 0 ? (previous?.lastState ?? {}) : {};
}

function setbackOf(view: PodView, member: Member): ContainerState | undefined {
  const setback = view.setbacks.get(startKey(member));
  return setback && { waiting: { reason: setback.reason, message: setback.message } };
}

function waitingToRestart(view: PodView, member: Member, run: Run): ContainerState | undefined {
  if (run.state !== 'exited' || mustEnd(view) || !restarts(view, member, run)) return undefined;
  if (restartAtMs(view, member, run) <= view.nowMs) return setbackOf(view, member);
  const { name, namespace, uid } = view.pod.metadata;
  const delay = `${restartDelayMs(run) / 1000}s`;
  const message = `back-off ${delay} restarting failed container=${run.name} pod=${name}_${namespace}(${uid})`;
  return { waiting: { reason: 'CrashLoopBackOff', message } };
}
