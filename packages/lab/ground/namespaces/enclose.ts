import { readFileSync } from 'node:fs';
import type { Clock } from '#process/clock';
import { hasCode } from '#process/errors';
import { dieWithParent, type Enclosure } from '../../host/enclosure.ts';
import { type Cgroup, removeCgroups } from './cgroups.ts';
import { startHolder } from './holder.ts';
import type { Switch } from './network.ts';

const NAMESPACES = ['--mount', '--uts', '--ipc', '--pid', '--cgroup'];

export interface EncloseOptions {
  readonly script: string;
  readonly cgroup: Cgroup;
  /** Without one, the host has the machine's own network. */
  readonly cable?: { readonly network: Switch; readonly port: string; readonly address: string };
  readonly env: NodeJS.ProcessEnv;
  readonly clock: Clock;
  readonly onLost: () => void;
}

/** A process cannot change its own PID namespace, so `unshare` and `nsenter` each fork one child and wait for it. */
function onlyChildOf(pid: number): number | undefined {
  try {
    return Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'), 10) || undefined;
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ESRCH')) return undefined;
    throw error;
  }
}

/** Boots a host with nothing running on it yet. */
export async function encloseInNamespaces(options: EncloseOptions): Promise<Enclosure> {
  const { script, cgroup, cable, env, clock, onLost } = options;
  const namespaces = cable ? ['--net', ...NAMESPACES] : NAMESPACES;
  const unshare = ['unshare', ...namespaces, '--fork', '--kill-child', '--mount-proc'];
  const holder = await startHolder(cgroup.enter(dieWithParent([...unshare, 'sh', '-c', script])), env);
  const initPid = onlyChildOf(holder.pid);
  let isClosed = false;
  void holder.exited.then(() => isClosed || onLost());

  const system = cgroup.child('system');
  // A burst of pods is hundreds of runc and CNI processes. Among them a kubelet would starve, and lose its lease.
  const runtime = cgroup.child('runtime');
  const pods = cgroup.child('pods');
  // It stops when its child is paused, and then would outlive a killed supervisor, and keep the host from ending.
  const nsenter = dieWithParent(['nsenter', `--target=${initPid}`, ...namespaces, '--']);
  const enclosure: Enclosure = {
    enter: (command, share) => (share === 'runtime' ? runtime : system).enter([...nsenter, ...command]),
    innerPid: onlyChildOf,
    setFrozen: async (frozen) => pods.setFrozen(frozen),
    unplug: async () => cable?.network.unplug(cable.port),
    async close() {
      isClosed = true;
      // The death of process 1 ends all the others, and `unshare` exits once they are gone.
      const pid = onlyChildOf(holder.pid);
      if (pid !== undefined) process.kill(pid, 'SIGKILL');
      await removeCgroups(cgroup.folders, clock);
      await holder.exited;
    },
  };
  try {
    system.create();
    runtime.create();
    pods.create();
    cgroup.delegate('system');
    await cable?.network.plug(cable.port, holder.pid, cable.address);
  } catch (error) {
    await enclosure.close();
    throw error;
  }
  return enclosure;
}
