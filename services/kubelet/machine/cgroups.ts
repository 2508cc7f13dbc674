// What a node uses of its budget, from its cgroup in either version.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readIfPresent } from './files.ts';
import type { MachineUsage } from './machine.ts';

const MOUNT = '/sys/fs/cgroup';

export const isVersion2 = (): boolean => existsSync(join(MOUNT, 'cgroup.controllers'));

async function readCounters(path: string): Promise<(name: string) => number> {
  const lines = ((await readIfPresent(path)) ?? '').split('\n').map((line) => line.split(' '));
  return (name) => Number(lines.find(([key]) => key === name)?.[1] ?? 0);
}

/**
 * The parent of the pods' cgroup if that is held to the node's budget, as a lab host's is. Otherwise it may hold
 * anything on the machine, and only the pods count.
 */
export async function findNodeCgroup(podsCgroup: string, budgetBytes: number): Promise<string> {
  const parent = dirname(podsCgroup);
  const limitFile = isVersion2()
    ? join(MOUNT, parent, 'memory.max')
    : join(MOUNT, 'memory', parent, 'memory.limit_in_bytes');
  return Number(await readIfPresent(limitFile)) <= budgetBytes ? parent : podsCgroup;
}

/** The working set leaves out the file cache that the kernel would drop first. */
export async function readCgroupUsage(cgroup: string): Promise<Omit<MachineUsage, 'diskAvailableBytes'>> {
  if (isVersion2()) {
    const [cpu, memory] = [
      await readCounters(join(MOUNT, cgroup, 'cpu.stat')),
      await readCounters(join(MOUNT, cgroup, 'memory.stat')),
    ];
    return {
      cpuNanoseconds: cpu('usage_usec') * 1000,
      workingSetBytes: memory('anon') + memory('file') - memory('inactive_file'),
    };
  }
  const memory = await readCounters(join(MOUNT, 'memory', cgroup, 'memory.stat'));
  return {
    cpuNanoseconds: Number((await readIfPresent(join(MOUNT, 'cpuacct', cgroup, 'cpuacct.usage'))) ?? 0),
    workingSetBytes: memory('total_rss') + memory('total_cache') - memory('total_inactive_file'),
  };
}
