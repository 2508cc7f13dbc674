// What a change in a pod's status is worth telling: on the timeline, and as events.
import { conditionHolds } from '#api/conditions';
import { describeObject } from '#api/meta';
import type { Pod, PodStatus } from '#api/types';
import type { NodeContext } from '../context.ts';
import type { Action } from './actions.ts';
import { fieldPathOf, membersOf } from './members.ts';
import { containerStatusesOf } from './remembered-runs.ts';
import type { Setback } from './view.ts';

export function announceChanges(context: NodeContext, pod: Pod, before: PodStatus, after: PodStatus): void {
  const { timeline, events, node } = context;
  const object = describeObject(pod);
  for (const member of membersOf(pod)) {
    const { name } = member.container;
    const [was, is] = [before, after].map((status) => containerStatusesOf(status).find((entry) => entry.name === name));
    const [oldExit, exit] = [was, is].map((entry) => entry?.state?.terminated ?? entry?.lastState?.terminated);
    if (exit && exit.containerID !== oldExit?.containerID) {
      const message = `Container ${name} exited with code ${exit.exitCode} (${exit.reason})`;
      timeline.record({ what: 'container-exited', object, message, details: { exitCode: exit.exitCode } });
    }
    const [wasBackingOff, isBackingOff] = [was, is].map(
      (entry) => entry?.state?.waiting?.reason === 'CrashLoopBackOff',
    );
    if (isBackingOff && !wasBackingOff) {
      events.warning(pod, 'BackOff', `Back-off restarting failed container ${name}`, fieldPathOf(member));
    }
  }
  const isReady = conditionHolds(after.conditions, 'Ready');
  if (isReady === conditionHolds(before.conditions, 'Ready')) return;
  const message = `The pod is ${isReady ? 'ready' : 'no longer ready'} on ${node.name}`;
  timeline.record({ what: isReady ? 'pod-ready' : 'pod-unready', object, message });
}

export function announceSetback(
  { events, log }: NodeContext,
  pod: Pod,
  action: Action,
  { reason, message }: Setback,
): void {
  log.warn({ pod: describeObject(pod), action: action.type }, message);
  if (action.type !== 'start-container') return events.warning(pod, reason, message);
  const fieldPath = fieldPathOf(action.member);
  if (reason === 'ImagePullBackOff') events.normal(pod, 'BackOff', message, fieldPath);
  else events.warning(pod, 'Failed', `Error: ${reason}: ${message}`, fieldPath);
}
