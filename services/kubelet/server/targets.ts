import { badRequest, notFound } from '#api/errors';
import { Pod } from '#api/kinds';
import type { pinnace } from '#rpc/generated/kubelet';
import type { PodManager } from '../pods/manager.ts';
import type { PodWorker } from '../pods/worker.ts';
import type { Run } from '../runtime/runtime.ts';

export type Target = pinnace.Target.$Properties | null | undefined;

export function workerOf(pods: PodManager, target: Target): PodWorker {
  const name = target?.pod ?? '';
  const worker = pods.find({ namespace: target?.namespace ?? '', name });
  if (worker === undefined) throw notFound(Pod, name);
  return worker;
}

export function runningContainerOf(pods: PodManager, target: Target): Run {
  const run = workerOf(pods, target).observed.runs.find(
    ({ name, state }) => name === target?.container && state === 'running',
  );
  if (run === undefined) throw badRequest(`unable to upgrade connection: container not found ("${target?.container}")`);
  return run;
}
