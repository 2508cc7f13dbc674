import type { PodStats, ResourceStats, StatsSummary } from '#api/stats-summary';
import { toTime } from '#api/time';
import { sleep } from '#process/clock';
import type { NodeContext } from '../context.ts';
import type { MachineUsage } from '../machine/machine.ts';
import type { PodManager } from '../pods/manager.ts';
import type { RunUsage } from '../runtime/runtime.ts';

/** A CPU rate needs two samples at least this far apart, and says little of the present past the longest. */
const SHORTEST_WINDOW_MS = 500;
const LONGEST_WINDOW_MS = 30_000;

type Reading = Pick<RunUsage, 'atMs' | 'cpuNanoseconds' | 'workingSetBytes'>;

interface Sample extends MachineUsage {
  readonly atMs: number;
  readonly runs: RunUsage[];
}

function statsOf(now: Reading, before: Reading | undefined): ResourceStats {
  const time = toTime(now.atMs);
  const windowSeconds = (now.atMs - (before?.atMs ?? now.atMs)) / 1000;
  const used = Math.max(0, now.cpuNanoseconds - (before?.cpuNanoseconds ?? 0));
  const rate = windowSeconds > 0 && { usageNanoCores: Math.round(used / windowSeconds), windowSeconds };
  return {
    cpu: { time, usageCoreNanoSeconds: Math.round(now.cpuNanoseconds), ...rate },
    memory: { time, workingSetBytes: now.workingSetBytes },
  };
}

function total(parts: readonly ResourceStats[], time: string): ResourceStats {
  const sum = (read: (part: ResourceStats) => number | undefined): number =>
    parts.reduce((all, part) => all + (read(part) ?? 0), 0);
  return {
    cpu: {
      time,
      usageNanoCores: sum(({ cpu }) => cpu.usageNanoCores),
      usageCoreNanoSeconds: sum(({ cpu }) => cpu.usageCoreNanoSeconds),
    },
    memory: { time, workingSetBytes: sum(({ memory }) => memory.workingSetBytes) },
  };
}

/** Measures only when asked, so a node that nobody watches spends nothing on it. */
export class StatsSampler {
  readonly #context: NodeContext;
  readonly #pods: PodManager;
  #samples: { before: Sample; now: Sample } | undefined;
  #sampling: Promise<{ before: Sample; now: Sample }> | undefined;

  constructor(context: NodeContext, pods: PodManager) {
    this.#context = context;
    this.#pods = pods;
  }

  async summary(): Promise<StatsSummary> {
    const { node, machine } = this.#context;
    const { before, now } = await (this.#sampling ??= this.#refresh().finally(() => (this.#sampling = undefined)));
    const pods = this.#pods.workers.flatMap(({ pod: { metadata } }): PodStats[] => {
      const containers = now.runs
        .filter(({ podUid }) => podUid === metadata.uid)
        .map((run) => ({
          name: run.name,
          ...statsOf(
            run,
            before.runs.find(({ id }) => id === run.id),
          ),
        }));
      const podRef = { name: metadata.name, namespace: metadata.namespace ?? '', uid: metadata.uid };
      return containers.length > 0 ? [{ podRef, containers, ...total(containers, toTime(now.atMs)) }] : [];
    });
    const fs = { availableBytes: now.diskAvailableBytes, capacityBytes: machine.facts.diskBytes };
    return { node: { nodeName: node.name, ...statsOf(now, before), fs }, pods };
  }

  async #refresh(): Promise<{ before: Sample; now: Sample }> {
    const { clock, signal } = this.#context;
    const last = this.#samples;
    const ageMs = clock.nowMs() - (last?.now.atMs ?? -Infinity);
    if (last && ageMs < SHORTEST_WINDOW_MS) return last;
    const before = last && ageMs < LONGEST_WINDOW_MS ? last.now : await this.#sample();
    if (before !== last?.now) await sleep(clock, SHORTEST_WINDOW_MS, signal);
    return (this.#samples = { before, now: await this.#sample() });
  }

  async #sample(): Promise<Sample> {
    const { machine, clock } = this.#context;
    const runs = await machine.runtime.usage();
    return { ...(await machine.usage()), atMs: clock.nowMs(), runs };
  }
}
