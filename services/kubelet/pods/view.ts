import { isDeleting } from '#api/meta';
import { isPodFinished } from '#api/pod-state';
import type { Pod } from '#api/types';
import type { Run, Sandbox } from '../runtime/runtime.ts';
import { type Member, membersOf, startsBeforeApps } from './members.ts';

const DEFAULT_GRACE_SECONDS = 30;

export interface PendingResize {
  /** `Deferred` may fit once other pods have gone. `Infeasible` never will. */
  readonly reason: 'Deferred' | 'Infeasible';
  readonly message: string;
}

/** What a run's probes have found. */
export interface Health {
  readonly started: boolean;
  readonly ready: boolean;
  /** The probe that has failed for good, so that the run must be stopped. */
  readonly failed?: 'liveness' | 'startup';
}

/** Why a step failed, and when it may be tried again. */
export interface Setback {
  readonly reason: string;
  readonly message: string;
  readonly retryAtMs: number;
}

/** The kubelet's own reason to fail a pod: it does not fit, its deadline has passed, or it is evicted. */
export interface Verdict {
  readonly reason: string;
  readonly message: string;
  /** Replaces the pod's own grace period. */
  readonly graceSeconds?: number;
}

/** Everything that is known of one pod at one instant. The plan and the status are functions of this alone. */
export interface PodView {
  /** Its `status` is the one last computed, which may not have reached the apiserver. */
  readonly pod: Pod;
  readonly nowMs: number;
  readonly sandboxes: readonly Sandbox[];
  readonly runs: readonly Run[];
  /** By run id. A run has none until it has been started and its postStart hook has returned. */
  readonly health: ReadonlyMap<string, Health>;
  /** The keys of the actions that are under way. */
  readonly busy: ReadonlySet<string>;
  /** By action key. */
  readonly setbacks: ReadonlyMap<string, Setback>;
  readonly volumesMounted: boolean;
  /** The sandboxes that this kubelet process has stopped. One that died by itself still holds its address. */
  readonly stoppedSandboxes: ReadonlySet<string>;
  /** The resources given to runs that were resized since they started, by run id. */
  readonly resized: ReadonlyMap<string, string>;
  readonly pendingResize: PendingResize | undefined;
  readonly verdict: Verdict | undefined;
  /** When this kubelet first saw that the pod must end. Grace periods count from then. */
  readonly endingSinceMs: number | undefined;
}

export const runsOf = ({ runs }: Pick<PodView, 'runs'>, { container }: Member): Run[] =>
  runs.filter(({ name }) => name === container.name);

export const latestRun = ({ runs }: Pick<PodView, 'runs'>, { container }: Member): Run | undefined =>
  runs.find(({ name }) => name === container.name);

/** A run whose state the runtime has lost may still have processes. */
export const isAlive = ({ state }: Run): boolean => state === 'running' || state === 'unknown';

export const readySandbox = ({ sandboxes: [latest] }: Pick<PodView, 'sandboxes'>): Sandbox | undefined =>
  latest?.ready ? latest : undefined;

export const podIPOf = (view: Pick<PodView, 'pod' | 'sandboxes'>, hostIP: string): string | undefined =>
  view.pod.spec.hostNetwork ? hostIP : readySandbox(view)?.ip || undefined;

export const gracePeriodOf = ({ spec }: Pod): number => spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;

/** A process that is stopped for failing a probe may still exit with zero. */
export const hasFailed = (view: PodView, run: Run): boolean =>
  run.exitCode !== 0 || view.health.get(run.id)?.failed !== undefined;

/** Whether the restart policy wants another run after this one, which has exited. */
export function restarts(view: PodView, { role }: Member, run: Run): boolean {
  if (role === 'ephemeral') return false;
  if (role === 'sidecar') return true;
  const policy = view.pod.spec.restartPolicy ?? 'Always';
  if (policy === 'Always' && role === 'app') return true;
  return policy !== 'Never' && hasFailed(view, run);
}

/** The first init container or sidecar that the containers after it still wait for. A new sandbox starts over. */
export function pendingInit(view: PodView, sandbox: Sandbox | undefined): Member | undefined {
  const members = membersOf(view.pod).filter(({ role }) => role !== 'ephemeral');
  const runHere = (member: Member): Run | undefined =>
    runsOf(view, member).find(({ sandboxId }) => sandboxId === sandbox?.id);
  // A sidecar that restarts does not take back what has been started after it.
  const reached = members.findLastIndex((member) => runHere(member) !== undefined);
  return members
    .slice(Math.max(reached, 0))
    .filter(startsBeforeApps)
    .find((member) => {
      const run = runHere(member);
      if (run === undefined) return true;
      if (member.role === 'init') return run.state !== 'exited' || run.exitCode !== 0;
      return run.state !== 'running' || !view.health.get(run.id)?.started;
    });
}

/** How the pod has ended by its containers' own doing, if it has. Its sidecars may still run. */
export function outcomeOf(view: PodView): 'Succeeded' | 'Failed' | undefined {
  const members = membersOf(view.pod);
  const finalRun = (member: Member): Run | undefined => {
    const run = latestRun(view, member);
    return run?.state === 'exited' && !restarts(view, member, run) ? run : undefined;
  };
  if (members.some((member) => member.role === 'init' && finalRun(member)?.exitCode)) return 'Failed';
  const finalRuns = members.filter(({ role }) => role === 'app').map(finalRun);
  if (finalRuns.includes(undefined)) return undefined;
  return finalRuns.every((run) => run?.exitCode === 0) ? 'Succeeded' : 'Failed';
}

/** Whether nothing of the pod may start any more, and all of it must stop. */
export function mustEnd(view: PodView): boolean {
  const { pod, verdict } = view;
  return isDeleting(pod) || verdict !== undefined || isPodFinished(pod) || outcomeOf(view) !== undefined;
}
