// The ground of a lab with real containers: each host is a set of namespaces with an address and a budget.
import type { AddressInfo } from 'node:net';
import { availableParallelism } from 'node:os';
import { toMillis, toUnits } from '#api/quantity';
import type { Clock } from '#process/clock';
import type { ClusterFolder } from '../../cluster/folder.ts';
import type { ClusterSpec, NodeSpec } from '../../cluster/spec.ts';
import { run } from '../../host/run.ts';
import { STANDARD_PORTS } from '../../plan/site.ts';
import { claimApiPort, isPortFree } from '../claims.ts';
import type { Ground } from '../ground.ts';
import { Slots } from '../slots.ts';
import { bootScript, HOST_HOME, SHARED_FOLDER } from './boot-script.ts';
import { Cgroup, removeCgroups } from './cgroups.ts';
import { encloseInNamespaces } from './enclose.ts';
import { etcFiles } from './etc.ts';
import type { Budget } from './hierarchies.ts';
import { claimSubnet, disconnectMachine, nft, removeNodeNetwork, removeRulesOfDeadLabs, Switch } from './network.ts';
import { cutRules, machineName, publishApiRule } from './rules.ts';
import { subnetPrefix } from './subnets.ts';

/** On a busy machine a cgroup competes as one process, however many it holds. A lab has about this many at work. */
export const LAB_WEIGHT = 8;
const FIRST_HOST_BYTE = 10;
/** Load balancers have the subnet's last 32 addresses. */
const FIRST_LOAD_BALANCER_BYTE = 224;

function budgetOf({ cpu, memory }: NodeSpec): Budget {
  const cores = toMillis(cpu) / 1000;
  return {
    cores: cores < availableParallelism() ? cores : undefined,
    memoryBytes: toUnits(memory),
  };
}

/** Removes from the machine whatever the lab's last run left there. That is nothing, unless it was killed. */
export async function clearNamespaceGround(folder: ClusterFolder, env: NodeJS.ProcessEnv, clock: Clock): Promise<void> {
  const { cgroups, spec } = folder.require();
  if (!cgroups) return;
  await Promise.all([removeCgroups(cgroups, clock), disconnectMachine(env, machineName(folder.id))]);
  if (spec.machine) await removeNodeNetwork(env);
  folder.update({ cgroups: undefined });
}

/** If it fails, `clearNamespaceGround` removes what it has made so far. */
export async function openNamespaceGround(
  folder: ClusterFolder,
  spec: ClusterSpec,
  env: NodeJS.ProcessEnv,
  clock: Clock,
): Promise<Ground> {
  // Connections never reach this socket, as a packet rule takes them first. It only keeps the port from others.
  const { lastRange, lastPort = 0 } = folder.require();
  const door = await claimApiPort(spec.port || ((await isPortFree(lastPort)) ? lastPort : 0));
  const apiPort = (door.address() as AddressInfo).port;
  await clearNamespaceGround(folder, env, clock);
  const [subnet] = await Promise.all([claimSubnet(env, lastRange), removeRulesOfDeadLabs(env)]);
  const prefix = subnetPrefix(subnet.index);
  const link = machineName(folder.id);
  const labCgroup = Cgroup.forLab(link);
  folder.update({ lastRange: subnet.index, lastPort: apiPort, cgroups: labCgroup.folders });
  labCgroup.create().delegate('system');
  labCgroup.weighAs(LAB_WEIGHT);
  const network = await Switch.start(env, prefix);
  await network.connectMachine(link);

  const slots = new Slots(FIRST_LOAD_BALANCER_BYTE - FIRST_HOST_BYTE);
  const loadBalancerRange = `${prefix}.${FIRST_LOAD_BALANCER_BYTE}/27`;
  const portOf = (name: string): string => `port${slots.take(name)}`;
  return {
    apiPort,
    amenities: { sharedFolder: SHARED_FOLDER, loadBalancerRange },
    place: (name) => ({
      address: `${prefix}.${FIRST_HOST_BYTE + slots.take(name)}`,
      dialName: name,
      home: HOST_HOME,
      ports: STANDARD_PORTS,
    }),
    release: (name) => slots.release(name),
    enclose(host, site, onLost) {
      const { name, address, nodes } = host;
      // The prefix keeps a host's name from being that of one of the cgroup's own files.
      const cgroup = labCgroup.child(`host-${name}`).create();
      for (const node of nodes) cgroup.limit(budgetOf(node));
      const script = bootScript({
        name,
        folder: folder.host(name),
        sharedFolder: folder.volumes,
        hierarchies: cgroup.hierarchies,
        isNode: nodes.length > 0,
        hidden: [folder.kubeconfig, folder.pki, folder.supervisor, folder.hosts],
        etc: etcFiles(host, site),
      });
      return encloseInNamespaces({
        script,
        cgroup,
        cable: { network, port: portOf(name), address },
        env,
        clock,
        onLost,
      });
    },
    async publishApi({ address, ports }) {
      await nft(env, [], publishApiRule(link, apiPort, `${address}:${ports.api}`));
    },
    async routeLoadBalancers({ address }) {
      await run(['ip', 'route', 'replace', loadBalancerRange, 'via', address, 'dev', link], env);
    },
    setCuts: (cuts) => network.applyRules(cutRules(cuts, portOf)),
    async close() {
      await clearNamespaceGround(folder, env, clock);
      await network.stop();
      subnet.release();
      door.close();
    },
  };
}
