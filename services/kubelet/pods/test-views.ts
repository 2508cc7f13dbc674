// Builders for the tests of the plan and the status.
import type { Pod, PodSpec } from '#api/types';
import type { Run } from '../runtime/runtime.ts';
import type { PodView } from './view.ts';

export const NOW_MS = Date.parse('2030-01-01T00:00:00Z');

export function podWith(
  spec: Partial<PodSpec> = {},
  rest: Partial<Pick<Pod, 'status'>> & { metadata?: object } = {},
): Pod {
  const metadata = {
    name: 'web',
    namespace: 'shop',
    uid: 'u-1',
    resourceVersion: '1',
    creationTimestamp: '',
    ...rest.metadata,
  };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata,
    spec: { containers: [{ name: 'app' }], ...spec },
    status: rest.status ?? {},
  };
}

export function running(name: string, rest: Partial<Run> = {}): Run {
  const attempt = rest.attempt ?? 0;
  return {
    id: `${name}-${attempt}`,
    sandboxId: 'box',
    name,
    attempt,
    state: 'running',
    startedAtMs: NOW_MS - 2000,
    finishedAtMs: 0,
    exitCode: 0,
    reason: '',
    message: '',
    image: '',
    imageId: '',
    annotations: {},
    ...rest,
  };
}

export const exited = (name: string, exitCode: number, rest: Partial<Run> = {}): Run =>
  running(name, { state: 'exited', exitCode, finishedAtMs: NOW_MS - 1000, ...rest });

/** A pod in a ready sandbox, whose running containers have passed their probes. */
export function viewOf(pod: Pod, runs: Run[] = [], rest: Partial<PodView> = {}): PodView {
  return {
    pod,
    nowMs: NOW_MS,
    sandboxes: [{ id: 'box', attempt: 0, ready: true, ip: '10.0.0.2' }],
    runs,
    health: new Map(runs.map(({ id }) => [id, { started: true, ready: true }])),
    busy: new Set(),
    setbacks: new Map(),
    volumesMounted: true,
    stoppedSandboxes: new Set(),
    resized: new Map(),
    pendingResize: undefined,
    verdict: undefined,
    endingSinceMs: undefined,
    ...rest,
  };
}
