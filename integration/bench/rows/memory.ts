import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createPods } from '../objects.ts';
import { expectCount, type Row, type Trial } from '../row.ts';

const SETTLE_MS = 15_000;

/** The proportional set size counts a page that several processes share only once. */
const pssMegabytes = (pid: number): number =>
  (Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))?.[1]) * 1024) / 1e6;

async function memoryWith(pods: number, { start, scaled }: Trial): Promise<number> {
  const cluster = await start();
  if (pods > 0) await createPods(cluster.client, scaled(pods));
  const pids = await cluster.controlPlanePids();
  expectCount('processes', pids.length, 3);
  await sleep(Math.min(SETTLE_MS, scaled(SETTLE_MS)));
  return pids.map(pssMegabytes).reduce((sum, size) => sum + size);
}

export const idleMemory: Row = {
  name: 'idle-memory',
  title: 'Memory of apiserver, scheduler and controllers, idle (PSS)',
  unit: 'MB',
  measure: (trial) => memoryWith(0, trial),
};

export const loadedMemory: Row = {
  name: 'loaded-memory',
  title: 'Memory of apiserver, scheduler and controllers, with 10,000 pods (PSS)',
  unit: 'MB',
  measure: (trial) => memoryWith(10_000, trial),
};
