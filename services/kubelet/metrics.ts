// A process that runs many simulated nodes reports them together.
import { Gauge, Histogram } from 'prom-client';
import type { Action } from './pods/actions.ts';
import { isAlive } from './pods/view.ts';
import type { Observed } from './runtime/runtime.ts';

interface PodHolder {
  readonly workers: readonly { readonly observed: Observed }[];
}

const holders: PodHolder[] = [];

function countRunning(name: string, help: string, count: (observed: Observed) => number): void {
  const gauge: Gauge = new Gauge({
    name,
    help,
    collect: () =>
      gauge.set(holders.flatMap(({ workers }) => workers).reduce((sum, { observed }) => sum + count(observed), 0)),
  });
}

countRunning('kubelet_running_pods', 'Pods that have a ready sandbox', ({ sandboxes }) =>
  Number(sandboxes.some(({ ready }) => ready)),
);
countRunning('kubelet_running_containers', 'Containers that run', ({ runs }) => runs.filter(isAlive).length);

const actionDurations = new Histogram({
  name: 'kubelet_pod_action_duration_seconds',
  help: 'How long the steps of starting and stopping pods take',
  labelNames: ['action', 'result'],
  buckets: [0.005, 0.025, 0.1, 0.25, 1, 5, 30],
});

export function countPodsOf(holder: PodHolder): void {
  holders.push(holder);
}

export function recordAction({ type }: Action, succeeded: boolean, durationMs: number): void {
  actionDurations.observe({ action: type, result: succeeded ? 'success' : 'error' }, durationMs / 1000);
}
