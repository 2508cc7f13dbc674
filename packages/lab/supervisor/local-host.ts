import { UserError } from '#process/errors';
import type { HostOrder, RuledHost } from '../host/ruled-host.ts';
import type { Site } from '../plan/site.ts';
import type { LabHost } from './lab-host.ts';
import type { Lab } from './lab.ts';

/** What a host boots with. It is read anew for each order. */
export interface Supplies {
  readonly site: Site;
  readonly images: readonly string[];
}

async function onProcess(host: LabHost, { process: name, action }: HostOrder & { verb: 'process' }): Promise<void> {
  const { processes } = host.host;
  if (!processes.some((own) => own === name)) {
    throw new UserError(`${host.name} runs no "${name}". It runs ${processes.join(', ')}`);
  }
  const process = host.power === 'on' ? host.agent?.process(name) : undefined;
  if (!process) throw new UserError(`${host.name} is ${host.power}. Run \`pinnace chaos heal ${host.name}\` first`);
  if (action === 'pause' && process.state === 'killed') throw new UserError(`${name} is not running`);
  if (action === 'kill') await process.kill();
  if (action === 'pause') process.pause();
  if (action === 'resume' || action === 'heal') process.resume();
  if (action === 'start' || action === 'heal') process.start();
}

export const localHost = (host: LabHost, supplies: Supplies, signal: AbortSignal): RuledHost => ({
  name: host.name,
  address: host.host.address,
  nodes: host.nodes,
  isRemote: false,
  get power() {
    return host.power;
  },
  get bootId() {
    return host.bootId;
  },
  get processes() {
    return host.host.processes.map((name) => {
      const { pid = null, state = 'killed' } = host.agent?.process(name) ?? {};
      return { name, pid, state };
    });
  },
  async obey(order) {
    switch (order.verb) {
      case 'boot':
        for (const process of host.agent?.processes ?? []) process.start();
        return host.boot(supplies.site, supplies.images, signal);
      case 'power-off':
        return host.powerOff();
      case 'pause':
      case 'resume':
        return host.setPaused(order.verb === 'pause');
      case 'import-images':
        return host.agent?.importImages(supplies.images, signal);
      case 'process':
        return onProcess(host, order);
    }
  },
});

export const localHostsOf = (lab: Lab): RuledHost[] =>
  lab.hosts.map((host) => localHost(host, lab, lab.options.signal));
