import { createHash } from 'node:crypto';
import { readFile, statfs } from 'node:fs/promises';
import { release } from 'node:os';
import { toUnits } from '#api/quantity';
import { sleep } from '#process/clock';
import { messageOf, UserError } from '#process/errors';
import type { ProcessContext } from '#process/run';
import { parseResolvConf } from '../containers/names.ts';
import type { NodeSettings } from '../context.ts';
import { runHandler } from '../probes/handlers.ts';
import { ContainerdRuntime } from '../runtime/containerd.ts';
import { CriClient } from '../runtime/cri-client.ts';
import { findNodeCgroup, isVersion2, readCgroupUsage } from './cgroups.ts';
import { LinuxDisk } from './disk.ts';
import { readIfPresent } from './files.ts';
import type { Machine } from './machine.ts';
import { LinuxNetwork } from './network.ts';

const RUNTIME_POLL_MS = 20;
const POLLS_PER_WARNING = 250;
/** In /proc/PID/stat, counted from the field after the program's name. */
const START_TIME_FIELD = 19;

export interface LinuxSettings {
  readonly node: NodeSettings;
  readonly runtimeEndpoint: string;
  readonly cniConfDir: string;
  readonly resolvConf: string;
  readonly bootId: string | undefined;
}

/** A node in a container shares the kernel's boot id, so its own boot is told by when its first process began. */
async function deriveBootId(): Promise<string> {
  const kernelBoot = await readFile('/proc/sys/kernel/random/boot_id', 'utf8');
  const stat = await readFile('/proc/1/stat', 'utf8');
  const startTime = stat.slice(stat.lastIndexOf(')') + 2).split(' ')[START_TIME_FIELD];
  const hex = createHash('sha256').update(`${kernelBoot}${startTime}`).digest('hex');
  return hex.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');
}

async function awaitRuntime(cri: CriClient, { clock, log, signal }: ProcessContext): Promise<void> {
  for (let polls = 1; !signal.aborted; polls++) {
    try {
      await cri.status({});
      return;
    } catch (error) {
      if (polls % POLLS_PER_WARNING === 0) log.warn(`waiting for containerd: ${messageOf(error)}`);
      await sleep(clock, RUNTIME_POLL_MS, signal);
    }
  }
}

/** Resolves once containerd answers. */
export async function openLinuxMachine(settings: LinuxSettings, context: ProcessContext): Promise<Machine> {
  if (process.getuid?.() !== 0)
    throw new UserError('running containers needs root. Without it, use --runtime simulated');
  const { node, cniConfDir } = settings;
  const { rootDir } = node;
  const { clock, signal } = context;
  // Containers run as any user, and must be able to read the files that are made for them.
  process.umask(0o022);
  const cri = new CriClient(settings.runtimeEndpoint, clock);
  const runtime = new ContainerdRuntime(cri, clock);
  const [disk] = await Promise.all([LinuxDisk.open(rootDir), awaitRuntime(cri, context)]);
  const bootId = settings.bootId ?? (await deriveBootId());
  const cgroup = await findNodeCgroup(node.cgroupRoot, toUnits(node.budget.memory));
  const { blocks, bsize } = await statfs(rootDir);
  return {
    facts: {
      isSimulated: false,
      bootId,
      kernelVersion: release(),
      osImage: /^PRETTY_NAME="?([^"\n]*)/m.exec((await readIfPresent('/etc/os-release')) ?? '')?.[1] ?? 'Linux',
      hasCgroupV2: isVersion2(),
      diskBytes: blocks * bsize,
      resolver: parseResolvConf((await readIfPresent(settings.resolvConf)) ?? ''),
      hostsFile: (await readIfPresent('/etc/hosts')) ?? '',
    },
    runtime,
    disk,
    network: await LinuxNetwork.open({ cri, clock, signal, rootDir, cniConfDir, nodeIP: node.ip, bootId }),
    runHandler: (...args) => runHandler({ runtime, clock }, ...args),
    usage: async () => ({
      ...(await readCgroupUsage(cgroup)),
      diskAvailableBytes: (await statfs(rootDir)).bavail * bsize,
    }),
  };
}
