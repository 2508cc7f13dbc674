// What to do next for one pod. The worker carries it out, looks again, and asks again.
import type { Run, Sandbox } from '../runtime/runtime.ts';
import { type Action, keyOf, startKey, type StopContainer } from './actions.ts';
import { type Member, membersOf } from './members.ts';
import { hasOldImage, resourcesOf, restartDelayMs } from './run-notes.ts';
import {
  gracePeriodOf,
  isAlive,
  latestRun,
  mustEnd,
  pendingInit,
  type PodView,
  readySandbox,
  restarts,
  runsOf,
} from './view.ts';

/** The latest run, and the one before it for `kubectl logs --previous`. */
const RUNS_KEPT = 2;

export interface Plan {
  readonly actions: Action[];
  /** When to plan again even if nothing happens. */
  readonly wakeAtMs: number | undefined;
}

interface Step {
  readonly action: Action;
  readonly notBeforeMs?: number;
}

export function planPod(view: PodView): Plan {
  const steps = (mustEnd(view) ? stepsToEnd(view) : [...stepsToRun(view), ...stepsToTidy(view)])
    .filter(({ action }) => !view.busy.has(keyOf(action)))
    .map(({ action, notBeforeMs = 0 }) => ({
      action,
      atMs: Math.max(notBeforeMs, view.setbacks.get(keyOf(action))?.retryAtMs ?? 0),
    }));
  const later = steps.map(({ atMs }) => atMs).filter((atMs) => atMs > view.nowMs);
  return {
    actions: steps.filter(({ atMs }) => atMs <= view.nowMs).map(({ action }) => action),
    wakeAtMs: later.length > 0 ? Math.min(...later) : undefined,
  };
}

/** Whether every process of the pod has ended and its address is free. */
export const isTornDown = (view: PodView): boolean => view.busy.size === 0 && stepsToEnd(view).length === 0;

function stop(run: Run, why: string, graceSeconds: number, sinceMs: number): Step {
  const killAtMs = sinceMs + graceSeconds * 1000;
  return { action: { type: 'stop-container', run, why, graceSeconds, killAtMs } satisfies StopContainer };
}

function stepsToRun(view: PodView): Step[] {
  const mount: Step[] = view.volumesMounted ? [] : [{ action: { type: 'mount-volumes' } }];
  const sandbox = readySandbox(view);
  if (sandbox === undefined) return [...mount, ...stepsToNewSandbox(view)];
  const members = membersOf(view.pod);
  const pending = pendingInit(view, sandbox);
  const pendingIndex = members.findIndex(({ container }) => container === pending?.container);
  const due = members.filter(({ role }, index) => {
    if (role === 'init') return index === pendingIndex;
    return role === 'ephemeral' || pending === undefined || index <= pendingIndex;
  });
  return [...mount, ...due.flatMap((member) => stepForContainer(view, member, sandbox) ?? [])];
}

function stepsToNewSandbox(view: PodView): Step[] {
  // One that is half made looks like one that has died.
  if (view.busy.has('run-sandbox')) return [];
  const alive = view.runs.filter(isAlive);
  if (alive.length > 0)
    return alive.map((run) => stop(run, 'The pod lost its sandbox', gracePeriodOf(view.pod), view.nowMs));
  const release = stepsToStopSandboxes(view);
  if (release.length > 0) return release;
  return [{ action: { type: 'run-sandbox', attempt: (view.sandboxes[0]?.attempt ?? -1) + 1 } }];
}

function stepForContainer(view: PodView, member: Member, sandbox: Sandbox): Step | undefined {
  if (view.busy.has(startKey(member))) return undefined;
  const run = latestRun(view, member);
  // Left by a kubelet that was killed between creating and starting it.
  if (run?.state === 'created') return { action: { type: 'remove-container', run } };
  if (run && isAlive(run)) return stepForLiveRun(view, member, run);
  if (!view.volumesMounted) return undefined;
  const action: Action = { type: 'start-container', member, sandbox, previous: run };
  if (run === undefined) return { action };
  const isInitForNewSandbox = member.role === 'init' && run.sandboxId !== sandbox.id;
  if (!isInitForNewSandbox && !restarts(view, member, run)) return undefined;
  return { action, notBeforeMs: restartAtMs(view, member, run) };
}

/** When a run that has exited may be followed by the next. Only a crash in this sandbox, of this image, has to wait. */
export function restartAtMs(view: PodView, { container }: Member, run: Run): number {
  const isFreshStart = run.sandboxId !== view.sandboxes[0]?.id || hasOldImage(run, container);
  return isFreshStart || restartDelayMs(run) === 0 ? 0 : run.finishedAtMs + restartDelayMs(run);
}

/** A container that gets a new image has this long to start again before its pod is reported as not ready. */
const IMAGE_SWAP_MS = 3000;

/** Until when the pod's status is held back, so that a quick change of image does not take it out of its Services. */
export function imageSwapEndsAtMs(view: PodView): number {
  if (mustEnd(view) || view.setbacks.size > 0) return 0;
  const ends = membersOf(view.pod).map((member) => {
    const run = latestRun(view, member);
    return run?.state === 'exited' && hasOldImage(run, member.container) ? run.finishedAtMs + IMAGE_SWAP_MS : 0;
  });
  return Math.max(...ends);
}

function stepForLiveRun(view: PodView, member: Member, run: Run): Step | undefined {
  const { container } = member;
  const restart = (why: string, graceSeconds = gracePeriodOf(view.pod)): Step =>
    stop(run, `Container ${run.name} ${why}, will be restarted`, graceSeconds, view.nowMs);
  const failed = view.health.get(run.id)?.failed;
  if (run.state === 'unknown') return restart('is in an unknown state');
  if (hasOldImage(run, container)) return restart('definition changed');
  if (failed) return restart(`failed ${failed} probe`, container[`${failed}Probe`]?.terminationGracePeriodSeconds);
  const changed = changedResources(view, member, run);
  const needsRestart = container.resizePolicy?.some(
    ({ resourceName, restartPolicy }) => restartPolicy === 'RestartContainer' && changed.includes(resourceName),
  );
  if (needsRestart) return restart('was resized');
  return changed.length > 0 ? { action: { type: 'resize-container', member, run } } : undefined;
}

function changedResources(view: PodView, { container: { resources: wanted } }: Member, run: Run): string[] {
  const actual = resourcesOf(run, view.resized);
  return ['cpu', 'memory'].filter(
    (name) =>
      actual?.requests?.[name] !== wanted?.requests?.[name] || actual?.limits?.[name] !== wanted?.limits?.[name],
  );
}

/** Sidecars serve the other containers, so they stop last, one by one, in reverse. */
function stepsToEnd(view: PodView): Step[] {
  const alive = view.runs.filter(isAlive);
  if (alive.length === 0) return view.busy.size > 0 ? [] : stepsToStopSandboxes(view);
  const graceSeconds = Math.min(
    view.verdict?.graceSeconds ?? Infinity,
    view.pod.metadata.deletionGracePeriodSeconds ?? gracePeriodOf(view.pod),
  );
  const sinceMs = view.endingSinceMs ?? view.nowMs;
  const sidecars = membersOf(view.pod).flatMap(({ role, container }) => (role === 'sidecar' ? container.name : []));
  const turnOf = ({ name }: Run): number => (sidecars.includes(name) ? sidecars.length - sidecars.indexOf(name) : 0);
  const turn = Math.min(...alive.map(turnOf));
  return alive.map((run) => ({
    ...stop(run, `Stopping container ${run.name}`, graceSeconds, sinceMs),
    notBeforeMs: turnOf(run) === turn ? 0 : sinceMs + graceSeconds * 1000,
  }));
}

function stepsToStopSandboxes({ sandboxes, stoppedSandboxes }: PodView): Step[] {
  return sandboxes
    .filter(({ id }) => !stoppedSandboxes.has(id))
    .map((sandbox) => ({ action: { type: 'stop-sandbox', sandbox } }));
}

/** Removes dead containers that nobody can ask for any more, and sandboxes that hold none. */
function stepsToTidy(view: PodView): Step[] {
  const runs = membersOf(view.pod).flatMap((member) => runsOf(view, member).slice(RUNS_KEPT));
  const sandboxes = view.sandboxes.slice(1).filter(({ id }) => !view.runs.some(({ sandboxId }) => sandboxId === id));
  return [
    ...runs.filter((run) => !isAlive(run)).map((run): Step => ({ action: { type: 'remove-container', run } })),
    ...sandboxes.map((sandbox): Step => ({ action: { type: 'remove-sandbox', sandbox } })),
  ];
}
