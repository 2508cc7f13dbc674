import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../../support/cluster.ts';
import { DESCRIPTOR_RULE, judgeLevels, MEMORY_RULE, type Rule } from '../levelling.ts';
import type { Soak } from '../soak.ts';
import { churnRound, PODS_PER_ROUND } from './churn-round.ts';

const ROUND_MS = 2000;
const MAX_OPEN_ROUNDS = 4;
/** A prime, so that the samples do not keep step with the rounds. */
const SAMPLES = 359;

interface Gauge {
  readonly name: string;
  readonly rule: Rule;
  read(pid: number): number;
}

const statusKilobytes = (pid: number, field: string): number =>
  Number(new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);

const GAUGES: readonly Gauge[] = [
  // Mapped files are left out: the kernel takes their pages back when it needs them.
  { name: 'MB', rule: MEMORY_RULE, read: (pid) => statusKilobytes(pid, 'RssAnon') / 1000 },
  { name: 'descriptors', rule: DESCRIPTOR_RULE, read: (pid) => readdirSync(`/proc/${pid}/fd`).length },
];

async function labProcesses(cluster: Cluster): Promise<{ name: string; pid: number }[]> {
  const { processes, supervisorPid } = await cluster.status();
  const all = [...processes, { host: 'machine', name: 'supervisor', pid: supervisorPid }];
  return all.map(({ host, name, pid }) => {
    if (pid === null) throw new Error(`${host}/${name} does not run`);
    return { name: `${host}/${name}`, pid };
  });
}

/** Starts a round every `ROUND_MS` unless the lab is behind, and gives how many it finished. */
async function churnUntil(cluster: Cluster, signal: AbortSignal): Promise<number> {
  let rounds = 0;
  const lane = async (_: unknown, index: number): Promise<void> => {
    await sleep(index * ROUND_MS);
    while (!signal.aborted) await Promise.all([churnRound(cluster, rounds++), sleep(MAX_OPEN_ROUNDS * ROUND_MS)]);
  };
  await Promise.all(Array.from({ length: MAX_OPEN_ROUNDS }, lane));
  return rounds;
}

export const churn: Soak = {
  name: 'churn',
  // Events are kept on purpose, and by default for longer than the run lasts.
  labArgs: ['--apiserver-arg=--event-ttl=5m'],
  async run(cluster, { churnMs }) {
    await cluster.pinnace('dashboard');
    const series = (await labProcesses(cluster)).flatMap((process) =>
      GAUGES.map((gauge) => ({ ...process, gauge, samples: [] as number[] })),
    );
    const over = new AbortController();
    async function sample(): Promise<void> {
      for (let count = 0; count < SAMPLES && !over.signal.aborted; count++) {
        await sleep(churnMs / SAMPLES);
        for (const { name, pid, gauge, samples } of series) {
          try {
            samples.push(gauge.read(pid));
          } catch (error) {
            throw new Error(`${name} has ended`, { cause: error });
          }
        }
      }
    }
    const work = [churnUntil(cluster, over.signal), sample()] as const;
    await Promise.race(work).finally(() => over.abort());
    console.log(`${(await work[0]) * PODS_PER_ROUND} pods came and went. The level in each third of the run:`);
    return series.flatMap(({ name, gauge, samples }) => {
      const { thirds, levelsOff } = judgeLevels(samples, gauge.rule);
      const levels = `${thirds.map((level) => Number(level.toFixed(1))).join(', ')} ${gauge.name}`;
      console.log(`${name.padEnd(30)}${levels}`);
      return levelsOff ? [] : `${name} does not level off: ${levels}`;
    });
  },
};
