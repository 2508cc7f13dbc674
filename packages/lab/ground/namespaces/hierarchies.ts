import { join, relative } from 'node:path';

/** One tree of cgroups. Version 1 has a tree for each controller or pair of them, and version 2 has one for all. */
export interface Hierarchy {
  readonly version: 1 | 2;
  /** As in a mount option: `memory`, `cpu,cpuacct`. Empty in version 2. */
  readonly controllers: string;
  readonly mountPoint: string;
  /** The folder of the cgroup that this process is in. */
  readonly own: string;
}

interface Mount {
  readonly root: string;
  readonly point: string;
  readonly type: string;
  readonly options: string[];
}

function parseMount(line: string): Mount {
  const [front = '', back = ''] = line.split(' - ');
  const [, , , root = '', point = ''] = front.split(' ');
  const [type = '', , options = ''] = back.split(' ');
  return { root, point, type, options: options.split(',') };
}

/** Reads the text of /proc/self/cgroup and /proc/self/mountinfo. A machine that has both versions uses the first. */
export function parseHierarchies(memberships: string, mountInfo: string): Hierarchy[] {
  // Of two mounts on one folder, the later is the one that shows.
  const mounts = mountInfo.split('\n').map(parseMount).toReversed();
  const hierarchies = [...memberships.matchAll(/^\d+:([^:]*):(.*)$/gm)].flatMap(([, controllers = '', path = '']) => {
    const version = controllers === '' ? 2 : 1;
    const mount = mounts.find(({ type, options }) =>
      version === 2
        ? type === 'cgroup2'
        : type === 'cgroup' && controllers.split(',').every((one) => options.includes(one)),
    );
    if (!mount) return [];
    const own = join(mount.point, relative(mount.root, path));
    return [{ version, controllers, mountPoint: mount.point, own } as const];
  });
  const firstVersion = hierarchies.filter(({ version }) => version === 1);
  return firstVersion.some(({ controllers }) => !controllers.startsWith('name='))
    ? firstVersion
    : hierarchies.filter(({ version }) => version === 2);
}

export interface Budget {
  /** Left out where it would be no less than the machine has. */
  readonly cores: number | undefined;
  readonly memoryBytes: number;
}

/** The files that give a cgroup the share of the processors that `count` processes would get. */
export function weightFiles({ version, controllers }: Hierarchy, count: number): [string, string][] {
  if (version === 2) return [['cpu.weight', String(100 * count)]];
  return controllers.split(',').includes('cpu') ? [['cpu.shares', String(1024 * count)]] : [];
}

const CPU_PERIOD_US = 100_000;
const MIN_QUOTA_US = 1000;

/** The files of a cgroup in this hierarchy that hold it to the budget, with their content. */
export function budgetFiles({ version, controllers }: Hierarchy, { cores, memoryBytes }: Budget): [string, string][] {
  const quotaUs = cores === undefined ? undefined : Math.max(MIN_QUOTA_US, Math.round(cores * CPU_PERIOD_US));
  if (version === 2) {
    return [
      ['cpu.max', `${quotaUs ?? 'max'} ${CPU_PERIOD_US}`],
      ['memory.max', String(memoryBytes)],
    ];
  }
  const names = controllers.split(',');
  if (names.includes('memory')) return [['memory.limit_in_bytes', String(memoryBytes)]];
  return names.includes('cpu') ? [['cpu.cfs_quota_us', String(quotaUs ?? -1)]] : [];
}
