// What a lab needs of the machine, besides the programs that it can fetch.
import { existsSync, statfsSync } from 'node:fs';
import { dirname } from 'node:path';
import { messageOf, UserError } from '#process/errors';
import type { Runtime } from '../cluster/spec.ts';
import { run } from '../host/run.ts';
import { findOnPath, searchPath } from '../programs/installed.ts';
import { readHierarchies } from './namespaces/cgroups.ts';

export interface Finding {
  readonly subject: string;
  /** What is wrong and what to do about it, if anything is. */
  readonly fix: string | undefined;
}

export interface Machine {
  readonly runtime: Runtime;
  readonly folder: string;
  readonly isRoot: boolean;
  readonly env: NodeJS.ProcessEnv;
}

const OVERLAYFS_MAGIC = 0x794c7630;
const TOOLS: Record<Runtime, string[]> = {
  simulated: ['flock', 'setpriv'],
  containerd: ['flock', 'setpriv', 'unshare', 'nsenter', 'mount'],
};

function isOnOverlay(folder: string): boolean {
  return existsSync(folder) ? statfsSync(folder).type === OVERLAYFS_MAGIC : isOnOverlay(dirname(folder));
}

/** Those that cost no process, which every `up` makes. */
function quickChecks({ runtime, folder, isRoot, env }: Machine, hasNodes: boolean): Finding[] {
  const check = (subject: string, holds: boolean, fix: string): Finding => ({ subject, fix: holds ? undefined : fix });
  const missing = TOOLS[runtime].filter((tool) => !findOnPath(tool, env));
  const common = [
    check('Linux', process.platform === 'linux', 'a lab runs on Linux. Elsewhere, use `docker compose up`'),
    check('util-linux', missing.length === 0, `cannot find ${missing.join(', ')}. Install the package util-linux`),
  ];
  if (runtime === 'simulated') return common;
  return [
    check('root', isRoot, 'real containers need root: use sudo, or add --runtime simulated, which needs none'),
    ...common,
    check(
      "the cluster's folder",
      !hasNodes || !isOnOverlay(folder),
      `${folder} is on overlayfs, where containerd cannot keep images. Give a --dir on a disk, volume or tmpfs`,
    ),
  ];
}

export function requireMachine(machine: Machine, hasNodes: boolean): void {
  const fix = quickChecks(machine, hasNodes).find((finding) => finding.fix)?.fix;
  if (fix) throw new UserError(fix);
}

async function attempt(subject: string, advice: string, action: () => unknown): Promise<Finding> {
  try {
    await action();
    return { subject, fix: undefined };
  } catch (error) {
    return { subject, fix: `${messageOf(error)}. ${advice}` };
  }
}

/** The trials run in namespaces of their own, so they change nothing. */
export async function checkMachine(machine: Machine): Promise<Finding[]> {
  const findings = quickChecks(machine, true);
  if (machine.runtime === 'simulated' || findings.some(({ fix }) => fix)) return findings;
  const env = { PATH: searchPath(machine.env).join(':') };
  const unshare = ['unshare', '--net', '--mount', '--uts', '--ipc', '--pid', '--cgroup', '--fork', '--mount-proc'];
  const trial = (script: string) => (): Promise<string> => run([...unshare, 'sh', '-ec', script], env);
  const overlay =
    'mount -t tmpfs tmpfs /run; cd /run; mkdir u w; mount -t overlay -o lowerdir=/etc,upperdir=u,workdir=w,volatile o /etc';
  const trials = [
    attempt('namespaces', 'In a container, run it with --privileged', trial('test -e /proc/1/task/1/children')),
    attempt('overlayfs', 'It needs Linux 5.10 or newer, with the module overlay', trial(overlay)),
    attempt('cgroups', 'Mount them at /sys/fs/cgroup', readHierarchies),
  ];
  return [...findings, ...(await Promise.all(trials))];
}
