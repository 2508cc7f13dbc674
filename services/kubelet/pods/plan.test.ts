import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { PodSpec } from '#api/types';
import { latestFirst, type Run } from '../runtime/runtime.ts';
import { type Action, keyOf } from './actions.ts';
import { imageSwapEndsAtMs, isTornDown, planPod } from './plan.ts';
import { withRememberedRuns } from './remembered-runs.ts';
import { notesFor } from './run-notes.ts';
import { computeStatus } from './status.ts';
import { exited, NOW_MS, podWith, running, viewOf } from './test-views.ts';
import { isAlive, type PodView } from './view.ts';

const steps = (view: PodView) => planPod(view).actions.map(keyOf);
const sidecar = (name: string) => ({ name, restartPolicy: 'Always' });
const deleted = { metadata: { deletionTimestamp: 'now', deletionGracePeriodSeconds: 10 } };

test('the volumes and the sandbox are made side by side, and the containers wait for both', () => {
  const pod = podWith({ containers: [{ name: 'a' }, { name: 'b' }] });
  expect(steps(viewOf(pod, [], { sandboxes: [], volumesMounted: false }))).toEqual(['mount-volumes', 'run-sandbox']);
  expect(steps(viewOf(pod, [], { volumesMounted: false }))).toEqual(['mount-volumes']);
  expect(steps(viewOf(pod, [], { sandboxes: [] }))).toEqual(['run-sandbox']);
  expect(steps(viewOf(pod))).toEqual(['start-container/a', 'start-container/b']);
});

test('each init container must succeed, and each sidecar start, before the next begins', () => {
  const pod = podWith({ initContainers: [{ name: 'one' }, sidecar('side'), { name: 'two' }] });
  expect(steps(viewOf(pod))).toEqual(['start-container/one']);
  expect(steps(viewOf(pod, [running('one')]))).toEqual([]);
  expect(steps(viewOf(pod, [exited('one', 0)]))).toEqual(['start-container/side']);
  const runs = [exited('one', 0), running('side')];
  expect(steps(viewOf(pod, runs, { health: new Map([['side-0', { started: false, ready: false }]]) }))).toEqual([]);
  expect(steps(viewOf(pod, runs))).toEqual(['start-container/two']);
  expect(steps(viewOf(pod, [...runs, exited('two', 0)]))).toEqual(['start-container/app']);
});

test.each([
  ['Always', 0, 'start-container/app'],
  ['Always', 1, 'start-container/app'],
  ['OnFailure', 0, 'stop-sandbox/box'],
  ['OnFailure', 1, 'start-container/app'],
  ['Never', 1, 'stop-sandbox/box'],
] as const)('under %s, exit code %d leads to %s', (restartPolicy, exitCode, step) => {
  expect(steps(viewOf(podWith({ restartPolicy }), [exited('app', exitCode)]))).toEqual([step]);
});

test('crashes in a row wait 0, 10, 20 and 40 seconds, and never more than five minutes', () => {
  const waits = [];
  let run: Run | undefined;
  for (let attempt = 0; attempt < 9; attempt++) {
    run = exited('app', 1, { attempt, finishedAtMs: NOW_MS, annotations: notesFor({ name: 'app' }, run) });
    waits.push(((planPod(viewOf(podWith(), [run])).wakeAtMs ?? NOW_MS) - NOW_MS) / 1000);
  }
  expect(waits).toEqual([0, 10, 20, 40, 80, 160, 300, 300, 300]);
  expect(steps(viewOf(podWith(), [{ ...run!, startedAtMs: NOW_MS - 3_600_000 }]))).toEqual(['start-container/app']);
});

test('a container stopped for its liveness probe restarts under OnFailure, even if it exits with zero', () => {
  const health = new Map([['app-0', { started: true, ready: true, failed: 'liveness' as const }]]);
  const pod = podWith({ restartPolicy: 'OnFailure' });
  expect(steps(viewOf(pod, [running('app')], { health }))).toEqual(['stop-container/app-0/30']);
  expect(steps(viewOf(pod, [exited('app', 0)], { health }))).toEqual(['start-container/app']);
});

test('a new image replaces the container, and new resources only resize it', () => {
  const before = { name: 'app', image: 'v1' };
  const runs = [running('app', { annotations: notesFor(before, undefined) })];
  const after = (change: object) => steps(viewOf(podWith({ containers: [{ ...before, ...change }] }), runs));
  const resources = { limits: { memory: '1Gi' } };
  expect(after({})).toEqual([]);
  expect(after({ image: 'v2' })).toEqual(['stop-container/app-0/30']);
  expect(after({ resources })).toEqual(['resize-container/app-0']);
  const resizePolicy = [{ resourceName: 'memory', restartPolicy: 'RestartContainer' }];
  expect(after({ resources, resizePolicy })).toEqual(['stop-container/app-0/30']);
});

test('the status waits a moment for a container that is getting a new image, and for no other', () => {
  const annotations = notesFor({ name: 'app', image: 'v1' }, undefined);
  const isHeld = (image: string, run: Partial<Run> = {}, rest: Partial<PodView> = {}) => {
    const pod = podWith({ containers: [{ name: 'app', image }] });
    return imageSwapEndsAtMs(viewOf(pod, [exited('app', 0, { annotations, ...run })], rest)) > NOW_MS;
  };
  expect(isHeld('v2')).toBe(true);
  expect(isHeld('v1')).toBe(false);
  expect(isHeld('v2', { finishedAtMs: NOW_MS - 60_000 })).toBe(false);
  expect(isHeld('v2', {}, { verdict: { reason: 'Evicted', message: '' } })).toBe(false);
});

test('a dead sandbox gives its address back before a new one is made, and init containers run again there', () => {
  const pod = podWith({ initContainers: [{ name: 'init' }] });
  const runs = [exited('init', 0), exited('app', 255)];
  const dead = { id: 'box', attempt: 0, ready: false, ip: '10.0.0.2' };
  expect(steps(viewOf(pod, runs, { sandboxes: [dead] }))).toEqual(['stop-sandbox/box']);
  expect(steps(viewOf(pod, runs, { sandboxes: [dead], stoppedSandboxes: new Set(['box']) }))).toEqual(['run-sandbox']);
  const fresh = { id: 'new', attempt: 1, ready: true, ip: '10.0.0.3' };
  expect(steps(viewOf(pod, runs, { sandboxes: [fresh, dead] }))).toEqual(['start-container/init']);
});

test('sidecars stop last and in reverse, unless the grace period has run out', () => {
  const pod = podWith({ initContainers: [sidecar('first'), sidecar('second')] }, deleted);
  const sidecars = [running('first'), running('second')];
  expect(steps(viewOf(pod, [...sidecars, running('app')]))).toEqual(['stop-container/app-0/10']);
  expect(steps(viewOf(pod, [...sidecars, exited('app', 0)]))).toEqual(['stop-container/second-0/10']);
  expect(steps(viewOf(pod, [...sidecars, running('app')], { endingSinceMs: NOW_MS - 10_000 }))).toHaveLength(3);
});

test('a container that completed is not run again when the runtime has forgotten it', () => {
  const pod = podWith({ restartPolicy: 'OnFailure', containers: [{ name: 'done' }, { name: 'busy' }] });
  const status = computeStatus(viewOf(pod, [exited('done', 0), running('busy')]), { hostIP: '', runtimeName: 'test' });
  expect(steps(viewOf({ ...pod, status }, withRememberedRuns([], status)))).toEqual(['start-container/busy']);
});

test('a failed step waits out its setback', () => {
  const setbacks = new Map([['start-container/app', { reason: '', message: '', retryAtMs: NOW_MS + 5 }]]);
  expect(planPod(viewOf(podWith(), [], { setbacks }))).toEqual({ actions: [], wakeAtMs: NOW_MS + 5 });
});

/** A runtime that does at once what it is told. */
function apply(view: PodView, action: Action): PodView {
  const { runs, sandboxes } = view;
  switch (action.type) {
    case 'mount-volumes':
      return { ...view, volumesMounted: true };
    case 'run-sandbox':
      return {
        ...view,
        sandboxes: [{ id: `box-${action.attempt}`, attempt: action.attempt, ready: true, ip: 'ip' }, ...sandboxes],
      };
    case 'stop-sandbox':
      return { ...view, stoppedSandboxes: new Set([...view.stoppedSandboxes, action.sandbox.id]) };
    case 'remove-sandbox':
      return { ...view, sandboxes: sandboxes.filter(({ id }) => id !== action.sandbox.id) };
    case 'start-container': {
      const { member, previous, sandbox } = action;
      const run = running(member.container.name, { attempt: (previous?.attempt ?? -1) + 1, sandboxId: sandbox.id });
      const health = new Map(view.health).set(run.id, { started: true, ready: true });
      return { ...view, health, runs: [run, ...runs].sort(latestFirst) };
    }
    case 'stop-container':
      return exit(view, action.run, 143);
    default:
      return { ...view, runs: runs.filter(({ id }) => id !== action.run.id) };
  }
}

const exit = (view: PodView, gone: Run | undefined, exitCode: number): PodView => ({
  ...view,
  runs: view.runs.map((run) => (run.id === gone?.id ? { ...run, state: 'exited', exitCode } : run)),
});

const specs = fc.record({
  restartPolicy: fc.constantFrom('Always', 'OnFailure', 'Never'),
  initContainers: fc.subarray([{ name: 'i1' }, sidecar('s1'), { name: 'i2' }, sidecar('s2')]),
  containers: fc.subarray([{ name: 'a' }, { name: 'b' }], { minLength: 1 }),
}) as fc.Arbitrary<PodSpec>;
const mishaps = fc.array(fc.tuple(fc.constantFrom('act', 'act', 'act', 'succeed', 'crash', 'power-cut'), fc.nat()), {
  maxLength: 80,
  size: 'max',
});

test('whatever befalls a pod, no container runs twice at once, nothing runs once it is finished, and deletion ends it', () => {
  fc.assert(
    fc.property(specs, mishaps, (spec, events) => {
      let view = viewOf(podWith(spec), [], { sandboxes: [], volumesMounted: false });
      for (const [event, pick] of events) {
        const [alive, { actions }] = [view.runs.filter(isAlive), planPod(view)];
        if (event === 'act' && actions.length > 0) view = apply(view, actions[pick % actions.length]!);
        if (event === 'succeed' || event === 'crash')
          view = exit(view, alive[pick % alive.length], Number(event === 'crash'));
        if (event === 'power-cut') {
          view = alive.reduce((cut, run) => exit(cut, run, 255), view);
          view = { ...view, sandboxes: view.sandboxes.map((sandbox) => ({ ...sandbox, ready: false })) };
        }
        const status = computeStatus(view, { hostIP: '', runtimeName: 'test' });
        view = { ...view, pod: { ...view.pod, status } };
        const names = view.runs.filter(isAlive).map(({ name }) => name);
        expect(names).toEqual([...new Set(names)]);
        if (names.some((name) => name.startsWith('i'))) expect(names.filter((name) => name.length === 1)).toEqual([]);
        if (status.phase === 'Succeeded' || status.phase === 'Failed') expect(names).toEqual([]);
        if (spec.restartPolicy === 'Never')
          expect(status.containerStatuses?.map((one) => one.restartCount)).not.toContain(1);
      }
      view = { ...view, pod: podWith(spec, { ...deleted, status: view.pod.status }) };
      for (let round = 0; round < 6; round++) view = planPod(view).actions.reduce(apply, view);
      expect(isTornDown(view)).toBe(true);
    }),
    { numRuns: 100 },
  );
});
