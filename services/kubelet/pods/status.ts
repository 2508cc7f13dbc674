// A pod's status, from what is known of it. It keeps what others wrote there, such as readiness gates.
import { conditionHolds, withCondition } from '#api/conditions';
import { isPodFinished } from '#api/pod-state';
import { toTime } from '#api/time';
import type { ContainerStatus, PodCondition, PodStatus } from '#api/types';
import { containerStatusOf } from './container-status.ts';
import { type Member, membersOf, type Role, startsBeforeApps } from './members.ts';
import { isAlive, latestRun, mustEnd, outcomeOf, pendingInit, podIPOf, type PodView, readySandbox } from './view.ts';

export interface StatusContext {
  readonly hostIP: string;
  /** The scheme of container ids, such as `containerd`. */
  readonly runtimeName: string;
}

const RESIZE_PENDING = 'PodResizePending';

type Finding = Pick<PodCondition, 'type' | 'status' | 'reason' | 'message'>;

export function computeStatus(whole: PodView, { hostIP, runtimeName }: StatusContext): PodStatus {
  // A run is not shown until its start is complete.
  const runs = whole.runs.filter(({ id, state }) => (state === 'running' ? whole.health.has(id) : state !== 'created'));
  const view = { ...whole, runs };
  const { pod, verdict } = view;
  const statuses = membersOf(pod).map((member) => ({ member, status: containerStatusOf(view, member, runtimeName) }));
  const ofRoles = (...roles: Role[]): ContainerStatus[] | undefined => {
    const chosen = statuses.filter(({ member }) => roles.includes(member.role)).map(({ status }) => status);
    return chosen.length > 0 ? chosen : undefined;
  };
  const phase = phaseOf(view, whole.busy.size === 0 && !whole.runs.some(isAlive));
  // A finished pod goes on showing the address that it had.
  const podIP = podIPOf(view, hostIP) ?? (mustEnd(view) ? pod.status.podIP : undefined);
  const findings = [
    holds('PodReadyToStartContainers', readySandbox(view) !== undefined && !view.setbacks.has('mount-volumes')),
    initialized(view, phase),
    ...readiness(view, phase, ofRoles('sidecar', 'app') ?? []),
    holds('PodScheduled', true),
    ...(view.pendingResize ? [{ ...holds(RESIZE_PENDING, true), ...view.pendingResize }] : []),
    ...(verdict?.reason === 'Evicted' ? [disruption(verdict.message)] : []),
  ];
  return {
    ...pod.status,
    ...(verdict && phase === 'Failed' && { reason: verdict.reason, message: verdict.message }),
    observedGeneration: pod.metadata.generation,
    phase,
    conditions: mergeConditions(view, findings),
    hostIP,
    hostIPs: [{ ip: hostIP }],
    podIP,
    podIPs: podIP === undefined ? undefined : [{ ip: podIP }],
    startTime: pod.status.startTime ?? toTime(view.nowMs),
    initContainerStatuses: ofRoles('init', 'sidecar'),
    containerStatuses: ofRoles('app'),
    ephemeralContainerStatuses: ofRoles('ephemeral'),
  };
}

/** Others take a final phase to mean that the pod's resources are free, so it waits until nothing runs. */
function phaseOf(view: PodView, isQuiet: boolean): PodStatus['phase'] {
  const { pod } = view;
  if (isPodFinished(pod)) return pod.status.phase;
  const runs = membersOf(pod).flatMap((member) => (member.role === 'app' ? [latestRun(view, member)] : []));
  if (mustEnd(view) && isQuiet) {
    if (view.verdict) return 'Failed';
    return outcomeOf(view) ?? (runs.every((run) => run?.exitCode === 0) ? 'Succeeded' : 'Failed');
  }
  return runs.includes(undefined) ? 'Pending' : 'Running';
}

const holds = (type: string, value: boolean): Finding => ({ type, status: value ? 'True' : 'False' });

const fails = (type: string, reason: string, message?: string): Finding => ({ type, status: 'False', reason, message });

const disruption = (message: string): Finding => ({
  ...holds('DisruptionTarget', true),
  reason: 'TerminationByKubelet',
  message,
});

function initialized(view: PodView, phase: PodStatus['phase']): Finding {
  if (phase === 'Succeeded') return { ...holds('Initialized', true), reason: 'PodCompleted' };
  const members = membersOf(view.pod);
  const hasRun = (member: Member): boolean => member.role === 'app' && latestRun(view, member) !== undefined;
  const pending = members.some(hasRun) ? undefined : pendingInit(view, view.sandboxes[0]);
  if (pending === undefined) return holds('Initialized', true);
  const names = members.filter(startsBeforeApps).map(({ container }) => container.name);
  const incomplete = names.slice(names.indexOf(pending.container.name)).join(' ');
  return fails('Initialized', 'ContainersNotInitialized', `containers with incomplete status: [${incomplete}]`);
}

function readiness({ pod }: PodView, phase: PodStatus['phase'], statuses: ContainerStatus[]): Finding[] {
  const bothFail = (reason: string, message?: string): Finding[] =>
    ['Ready', 'ContainersReady'].map((type) => fails(type, reason, message));
  if (phase === 'Succeeded') return bothFail('PodCompleted');
  if (phase === 'Failed') return bothFail('PodFailed');
  const unready = statuses.filter(({ ready }) => !ready).map(({ name }) => name);
  if (unready.length > 0)
    return bothFail('ContainersNotReady', `containers with unready status: [${unready.join(' ')}]`);
  const closedGates = (pod.spec.readinessGates ?? [])
    .filter(({ conditionType }) => !conditionHolds(pod.status.conditions, conditionType))
    .map(({ conditionType }) => `the status of pod readiness gate "${conditionType}" is not "True"`);
  const ready =
    closedGates.length > 0 ? fails('Ready', 'ReadinessGatesNotReady', closedGates.join(', ')) : holds('Ready', true);
  return [ready, holds('ContainersReady', true)];
}

function mergeConditions({ pod, nowMs, pendingResize }: PodView, findings: Finding[]): PodCondition[] {
  const observedGeneration = pod.metadata.generation;
  return findings.reduce(
    (conditions, finding) => withCondition(conditions, { ...finding, observedGeneration }, nowMs),
    (pod.status.conditions ?? []).filter(({ type }) => pendingResize || type !== RESIZE_PENDING),
  );
}
