import { spawn } from 'node:child_process';
import { availableParallelism, cpus, loadavg } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Pod } from '#api/types';
import { seconds } from '#lab/scenario/verdict';
import { timeMs } from '../../bench/row.ts';
import type { Cluster } from '../../support/cluster.ts';
import { shell, TestPods } from '../../support/pods.ts';
import { NODE_NAMES, type Soak } from '../soak.ts';
import { sampleAppPods, startSampleApp, untilServing } from './sample-app.ts';

const REPLICAS = 12;
const VICTIM = 'node-2';
const SPIN = 'while :; do :; done';
/** The share of the run that passes before the kill. A dead node's pods can no longer be evicted by mistake. */
const KILL_AT = 0.9;
const MIN_BUSY_PERCENT = 98;

function cpuTimes(): { idle: number; all: number } {
  const sum = (values: number[]): number => values.reduce((total, value) => total + value);
  const times = cpus().map((cpu) => cpu.times);
  return { idle: sum(times.map(({ idle }) => idle)), all: sum(times.flatMap((one) => Object.values(one))) };
}

/** An evicted pod never comes back, so one look finds every eviction since `pods` were listed. */
async function evictedOf(cluster: Cluster, pods: Pod[]): Promise<string[]> {
  const staying = new Set((await sampleAppPods(cluster)).map(({ metadata }) => metadata.uid));
  return pods
    .filter(({ metadata }) => !staying.has(metadata.uid))
    .map(({ metadata, spec }) => `${metadata.name} was evicted from ${spec.nodeName}, which had no fault`);
}

async function endure(cluster: Cluster, pods: Pod[], durationMs: number): Promise<string[]> {
  const whole = sleep(durationMs);
  await sleep(KILL_AT * durationMs);
  const early = await evictedOf(cluster, pods);
  const spared = pods.filter(({ spec }) => spec.nodeName !== VICTIM);
  if (spared.length === pods.length) throw new Error(`no pod is on ${VICTIM}`);
  const tookMs = await timeMs(async () => {
    await cluster.pinnace('chaos', 'kill', VICTIM);
    await untilServing(cluster, REPLICAS, VICTIM);
  });
  console.log(`${VICTIM} was killed, and its ${pods.length - spared.length} pods were replaced in ${seconds(tookMs)}`);
  await whole;
  return [...new Set([...early, ...(await evictedOf(cluster, spared))])];
}

export const saturation: Soak = {
  name: 'saturation',
  labArgs: [],
  async run(cluster, { saturationMs }) {
    const pods = await startSampleApp(cluster, REPLICAS);
    // Loops on the machine compete with the lab as a whole, and loops in pods with their own node's kubelet.
    const containers = [shell(SPIN)];
    await Promise.all(
      NODE_NAMES.map((nodeName) => new TestPods(cluster).ready(`spin-${nodeName}`, { nodeName, containers })),
    );
    const loops = Array.from({ length: availableParallelism() }, () => spawn('sh', ['-c', SPIN], { stdio: 'ignore' }));
    const before = cpuTimes();
    const problems = await endure(cluster, pods, saturationMs).finally(() => loops.forEach((loop) => loop.kill()));
    const after = cpuTimes();
    const busyPercent = 100 * (1 - (after.idle - before.idle) / (after.all - before.all));
    console.log(`The cores were ${busyPercent.toFixed(1)}% busy, at a load average of ${loadavg()[1]?.toFixed(0)}`);
    return busyPercent >= MIN_BUSY_PERCENT ? problems : [...problems, 'the cores were not saturated'];
  },
};
