// The ground of one machine among several. Its hosts use the machine's own network and address.
import type { Clock } from '#process/clock';
import { UserError } from '#process/errors';
import type { ClusterFolder } from '../cluster/folder.ts';
import type { ClusterSpec, MachineSpec } from '../cluster/spec.ts';
import { noEnclosure } from '../host/enclosure.ts';
import { type Host, STANDARD_PORTS } from '../plan/site.ts';
import type { Ground } from './ground.ts';
import { bootScript, HOST_HOME } from './namespaces/boot-script.ts';
import { Cgroup } from './namespaces/cgroups.ts';
import { encloseInNamespaces } from './namespaces/enclose.ts';
import { etcFiles } from './namespaces/etc.ts';
import { clearNamespaceGround } from './namespaces/ground.ts';
import { machineName } from './namespaces/rules.ts';

export async function openMachineGround(
  folder: ClusterFolder,
  { port, nodes }: ClusterSpec,
  { address, server }: MachineSpec,
  env: NodeJS.ProcessEnv,
  clock: Clock,
): Promise<Ground> {
  await clearNamespaceGround(folder, env, clock);
  const ports = { ...STANDARD_PORTS, api: port };
  const remoteHosts: Host[] = [];
  if (server) {
    remoteHosts.push({
      name: 'control-1',
      processes: ['apiserver', 'nats'],
      nodes: [],
      address: server,
      dialName: server,
      home: '',
      ports,
    });
  }
  return {
    apiAddress: server ?? address,
    apiPort: port,
    amenities: {},
    remoteHosts,
    place(name) {
      if (server ? name !== nodes[0]?.name : !['control-1', 'lab'].includes(name)) {
        throw new UserError(`this machine cannot also be ${name}. A cluster of machines grows by \`pinnace join\``);
      }
      return { address, dialName: address, home: server ? HOST_HOME : folder.host(name), ports };
    },
    release() {},
    // A node keeps its mounts, processes and cgroups to itself, so it gets on with a containerd that is there already.
    async enclose(host, site, onLost) {
      if (!server) return noEnclosure;
      const cgroup = Cgroup.forLab(machineName(folder.id));
      folder.update({ cgroups: cgroup.folders });
      const script = bootScript({
        name: host.name,
        folder: folder.host(host.name),
        sharedFolder: folder.volumes,
        hierarchies: cgroup.create().hierarchies,
        isNode: true,
        hidden: [folder.supervisor],
        etc: etcFiles(host, site),
      });
      return encloseInNamespaces({ script, cgroup, env, clock, onLost });
    },
    publishApi: () => Promise.resolve(),
    routeLoadBalancers: undefined,
    setCuts: undefined,
    close: () => clearNamespaceGround(folder, env, clock),
  };
}
