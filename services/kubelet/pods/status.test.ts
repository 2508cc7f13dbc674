import { expect, test } from 'vitest';
import { findCondition } from '#api/conditions';
import { notesFor } from './run-notes.ts';
import { computeStatus } from './status.ts';
import { exited, NOW_MS, podWith, running, viewOf } from './test-views.ts';
import type { PodView } from './view.ts';

const statusOf = (view: PodView) => computeStatus(view, { hostIP: '192.0.2.1', runtimeName: 'test' });
const two = [{ name: 'a' }, { name: 'b' }];

test.each([
  ['Always', [running('a')], 'Pending'],
  ['Always', [running('a'), exited('b', 1)], 'Running'],
  ['Always', [exited('a', 0), exited('b', 0)], 'Running'],
  ['OnFailure', [exited('a', 0), exited('b', 1)], 'Running'],
  ['OnFailure', [exited('a', 0), exited('b', 0)], 'Succeeded'],
  ['Never', [running('a'), exited('b', 1)], 'Running'],
  ['Never', [exited('a', 0), exited('b', 1)], 'Failed'],
] as const)('the phase follows from the containers: %s, case %#', (restartPolicy, runs, phase) => {
  expect(statusOf(viewOf(podWith({ restartPolicy, containers: two }), [...runs])).phase).toBe(phase);
});

test('a final phase waits until nothing runs, sidecars included', () => {
  const pod = podWith({ restartPolicy: 'Never', initContainers: [{ name: 'side', restartPolicy: 'Always' }] });
  expect(statusOf(viewOf(pod, [running('side'), exited('app', 0)])).phase).toBe('Running');
  expect(statusOf(viewOf(pod, [exited('side', 143), exited('app', 0)])).phase).toBe('Succeeded');
});

test('a crash loop shows the last exit beside the wait', () => {
  const annotations = notesFor({ name: 'app' }, exited('app', 3));
  const [status] = statusOf(viewOf(podWith(), [exited('app', 3, { attempt: 1, annotations })])).containerStatuses!;
  expect(status).toMatchObject({
    state: { waiting: { reason: 'CrashLoopBackOff' } },
    lastState: { terminated: { exitCode: 3 } },
    restartCount: 1,
    ready: false,
  });
});

test('a readiness gate holds the pod back and leaves its containers ready', () => {
  const withGate = (status: string) =>
    podWith({ readinessGates: [{ conditionType: 'gate' }] }, { status: { conditions: [{ type: 'gate', status }] } });
  const closed = statusOf(viewOf(withGate('False'), [running('app')])).conditions;
  expect(findCondition(closed, 'Ready')).toMatchObject({ status: 'False', reason: 'ReadinessGatesNotReady' });
  expect(findCondition(closed, 'ContainersReady')?.status).toBe('True');
  expect(findCondition(statusOf(viewOf(withGate('True'), [running('app')])).conditions, 'Ready')?.status).toBe('True');
});

test('the status of a pod in which nothing happens stays the same, so nothing is written', () => {
  const view = viewOf(podWith(), [running('app')]);
  const status = statusOf(view);
  expect(statusOf({ ...view, pod: { ...view.pod, status }, nowMs: NOW_MS + 60_000 })).toEqual(status);
});

test('a container is not shown running before its postStart hook has returned', () => {
  const status = statusOf(viewOf(podWith(), [running('app')], { health: new Map() }));
  expect(status).toMatchObject({ phase: 'Pending', containerStatuses: [{ state: { waiting: {} }, ready: false }] });
});
