// A container as a host. Its main process is the agent, which outlives the power cuts of `pinnace chaos`.
import { messageOf, UserError } from '#process/errors';
import type { Logger } from '#process/log';
import type { Cli } from '../commands/command.ts';
import { cgroupMounts, PREAMBLE, STAY_UP, UNMOUNT_CGROUPS } from '../ground/namespaces/boot-script.ts';
import { Cgroup } from '../ground/namespaces/cgroups.ts';
import { encloseInNamespaces } from '../ground/namespaces/enclose.ts';
import { type Enclosure, noEnclosure } from '../host/enclosure.ts';
import type { Site } from '../plan/site.ts';
import { LabHost } from '../supervisor/lab-host.ts';
import { holdBootLock } from './boots.ts';
import { CONTAINER_HOME } from './site.ts';

/** The agent may change the container's packet rules. The process that it runs may not. */
const withoutCapabilities: Enclosure = {
  ...noEnclosure,
  enter: (command) => ['setpriv', '--bounding-set=-all', ...command],
};

/** A node's processes and pods get namespaces of their own within the container, so that they can all end at once. */
function encloseNode({ name, bootId = '' }: LabHost, { env, clock }: Cli, onLost: () => void): Promise<Enclosure> {
  // Under cgroup version 2 this also moves the container's processes out of the way.
  const cgroup = Cgroup.forLab('node').create();
  // /run is emptied and not covered, so that `docker compose exec` finds containerd's socket.
  const script = `${PREAMBLE}
${holdBootLock(name, bootId)}
rm -rf /run/containerd /run/netns
${UNMOUNT_CGROUPS}
${cgroupMounts(cgroup.hierarchies)}
mount --make-rshared /
${STAY_UP}`;
  return encloseInNamespaces({ script, cgroup, env, clock, onLost });
}

export function containerHost(name: string, site: Site, cli: Cli, log: Logger): LabHost {
  const host = site.hosts.find((candidate) => candidate.name === name);
  if (!host)
    throw new UserError(`there is no host "${name}". There are ${site.hosts.map((one) => one.name).join(', ')}`);
  const labHost: LabHost = new LabHost({
    host,
    folder: CONTAINER_HOME,
    ground: {
      enclose: async (_host, _site, onLost) =>
        host.nodes.length > 0 ? encloseNode(labHost, cli, onLost) : withoutCapabilities,
    },
    logs: 'inherit',
    keyring: undefined,
    env: cli.env,
    clock: cli.clock,
    onCrash: (process, how) => log.warn(`${process.plan.name} ${how}, and will be started again`),
    onLost: () => void labHost.powerOff().catch((error: unknown) => log.error(messageOf(error))),
  });
  return labHost;
}
