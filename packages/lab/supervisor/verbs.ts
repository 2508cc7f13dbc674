import { messageOf, UserError } from '#process/errors';
import type { Hub } from '../agents/hub.ts';
import { findHost } from '../host/ruled-host.ts';
import type { Turns } from '../host/turns.ts';
import { HostFiles } from '../plan/files.ts';
import { LAB_HOST } from '../plan/site.ts';
import { Chaos } from './chaos.ts';
import { Dashboard } from './dashboard.ts';
import { watchEtcdLeaders } from './etcd-leaders.ts';
import { type Fleet, importImages } from './fleet.ts';
import type { Lab } from './lab.ts';
import { localHostsOf } from './local-host.ts';
import { addNode, removeNode } from './nodes.ts';
import type { Verbs } from './protocol.ts';
import { runningStatus } from './status.ts';
import { keeperAccess } from './timeline.ts';

/** What a lab on one machine and a compose lab answer alike. */
export function fleetVerbs(
  fleet: Fleet,
  turns: Turns,
): Pick<Verbs, 'chaos' | 'importImages'> & { faults: Chaos; inTurn: Turns['take'] } {
  const { hub, log, signal } = fleet;
  const faults = new Chaos(fleet);
  const inTurn: Turns['take'] = (change) =>
    turns.take(() => (signal.aborted ? Promise.reject(new UserError('the lab is stopping')) : change()));
  if (hub) {
    hub.onChange = () =>
      void inTurn(() => faults.refresh()).catch((error: unknown) => signal.aborted || log.warn(messageOf(error)));
  }
  return {
    faults,
    inTurn,
    chaos: (fault) => inTurn(() => faults.inject(fault)),
    importImages: () => inTurn(() => importImages(fleet)),
  };
}

export function labVerbs(lab: Lab, hub: Hub | undefined, turns: Turns): Omit<Verbs, 'stop'> {
  const { ground, folder, clock, log, signal } = lab.options;
  const setCuts: Fleet['setCuts'] = hub ? (cuts) => hub.setCuts(cuts) : ground.setCuts;
  const fleet: Fleet = {
    hosts: () => [...localHostsOf(lab), ...(hub?.hosts ?? [])],
    hub,
    setCuts:
      setCuts &&
      ((cuts) => {
        lab.hasCuts = cuts.length > 0;
        return setCuts(cuts);
      }),
    get api() {
      return lab.api;
    },
    get timeline() {
      return lab.timeline;
    },
    clock,
    log,
    signal,
  };
  const { faults, inTurn, ...common } = fleetVerbs(fleet, turns);
  const status: Verbs['status'] = async () => runningStatus(lab, fleet, faults.inForce);
  const dashboard = new Dashboard({
    host: () => lab.host(LAB_HOST),
    folder: folder.host(LAB_HOST),
    site: () => lab.site,
    listenAddress: '127.0.0.1',
    verbs: { status, chaos: common.chaos },
    watchEtcdLeaders: () => watchEtcdLeaders(lab),
    clock,
    signal,
  });
  return {
    ...common,
    status,
    dashboard: ({ port }) => inTurn(() => dashboard.open(port)),
    timelineAccess: async () => keeperAccess(lab, new HostFiles(lab.options.folder.supervisor)),
    addNode: (node) => inTurn(() => addNode(lab, node)),
    removeNode: ({ name }) => inTurn(() => removeNode(lab, faults, name)),
    async enter({ host, command }) {
      if (findHost(fleet.hosts(), host).isRemote) throw new UserError(`${host} is another machine. Run this there`);
      const { agent } = lab.host(host);
      if (lab.spec.runtime === 'simulated') throw new UserError(`${host} is simulated, so there is nothing to run on`);
      if (!agent) throw new UserError(`${host} is off. Run \`pinnace chaos start ${host}\` first`);
      return { command: agent.enclosure.enter(command), path: lab.options.env.PATH };
    },
  };
}
