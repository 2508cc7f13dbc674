import type { ServerWritableStream } from '@grpc/grpc-js';
import { join } from 'node:path';
import { badRequest } from '#api/errors';
import { deferred } from '#process/deferred';
import type { pinnace } from '#rpc/generated/kubelet';
import { send } from '#rpc/kubelet-service';
import { logFileOf } from '../containers/container-config.ts';
import { readLog } from '../logs/reader.ts';
import type { Machine } from '../machine/machine.ts';
import type { PodManager } from '../pods/manager.ts';
import { containerStatusesOf, runIdOf } from '../pods/remembered-runs.ts';
import { isAlive } from '../pods/view.ts';
import type { PodWorker } from '../pods/worker.ts';
import type { Run } from '../runtime/runtime.ts';
import { workerOf } from './targets.ts';

/** The run that the pod's status shows as the current or the previous one. While a restart waits, those are the same. */
function runToRead({ pod, observed }: PodWorker, name: string, previous: boolean): Run {
  const status = containerStatusesOf(pod.status).find((candidate) => candidate.name === name);
  const runs = observed.runs.filter((run) => run.name === name && run.state !== 'created');
  const run = previous ? runs.find(({ id }) => id === runIdOf(status?.lastState?.terminated?.containerID)) : runs[0];
  if (run) return run;
  const subject = `container "${name}" in pod "${pod.metadata.name}"`;
  if (previous) throw badRequest(`previous terminated ${subject} not found`);
  const reason = status?.state?.waiting?.reason;
  throw badRequest(reason ? `${subject} is waiting to start: ${reason}` : `${subject} is not available`);
}

async function whenExited(worker: PodWorker, { id }: Run, isCancelled: () => boolean): Promise<void> {
  while (!isCancelled() && worker.observed.runs.some((run) => run.id === id && isAlive(run))) await worker.nextSync;
}

export async function serveLogs(
  call: ServerWritableStream<pinnace.LogRequest, pinnace.Chunk.$Properties>,
  pods: PodManager,
  { facts, disk }: Machine,
): Promise<void> {
  const { target, follow, previous, timestamps, sinceMs, tailLines, limitBytes } = call.request;
  const worker = workerOf(pods, target);
  const run = runToRead(worker, target?.container ?? '', previous);
  await send(call, {});
  if (facts.isSimulated) return send(call, { data: Buffer.from(`${run.name} is simulated, and runs no process\n`) });
  const cancelled = deferred();
  call.on('cancelled', () => cancelled.resolve());
  const log = readLog(join(disk.logDirectory(worker.pod.metadata.uid), logFileOf(run)), {
    timestamps,
    sinceMs: sinceMs ?? undefined,
    tailLines: tailLines ?? undefined,
    limitBytes: limitBytes ?? undefined,
    followUntil: follow ? Promise.race([cancelled.promise, whenExited(worker, run, () => call.cancelled)]) : undefined,
  });
  for await (const data of log) {
    if (call.cancelled) return;
    await send(call, { data });
  }
}
