import { UserError } from '#process/errors';
import { HostFiles } from '../plan/files.ts';
import { Chaos } from './chaos.ts';
import { Dashboard } from './dashboard.ts';
import type { Lab } from './lab.ts';
import { addNode, removeNode } from './nodes.ts';
import type { Verbs } from './protocol.ts';
import { runningStatus } from './status.ts';
import { keeperAccess } from './timeline.ts';

/** Runs changes to a lab one after another, so that none sees another half done. */
export class Turns {
  #last: Promise<unknown> = Promise.resolve();

  take<T>(change: () => Promise<T>): Promise<T> {
    const result = this.#last.then(change);
    this.#last = result.catch(() => {});
    return result;
  }
}

async function importImages(lab: Lab): Promise<string[]> {
  const { signal } = lab.options;
  // The others import what they lack when they next boot.
  const nodes = lab.hosts.filter(
    ({ power, agent }) => power === 'on' && agent?.process('containerd')?.state === 'running',
  );
  const results = await Promise.allSettled(nodes.map(async ({ agent }) => agent?.importImages(lab.images, signal)));
  for (const result of results) if (result.status === 'rejected') throw result.reason;
  return nodes.map(({ name }) => name);
}

export function labVerbs(lab: Lab, turns: Turns): Omit<Verbs, 'stop'> {
  const chaos = new Chaos(lab);
  const inTurn = <T>(change: () => Promise<T>): Promise<T> =>
    turns.take(() => (lab.options.signal.aborted ? Promise.reject(new UserError('the lab is stopping')) : change()));
  const shared: Pick<Verbs, 'status' | 'chaos'> = {
    status: async () => runningStatus(lab, chaos.inForce),
    chaos: (fault) => inTurn(() => chaos.inject(fault)),
  };
  const dashboard = new Dashboard(lab, shared);
  return {
    ...shared,
    dashboard: ({ port }) => inTurn(() => dashboard.open(port)),
    importImages: () => inTurn(() => importImages(lab)),
    timelineAccess: async () => keeperAccess(lab, new HostFiles(lab.options.folder.supervisor)),
    addNode: (node) => inTurn(() => addNode(lab, node)),
    removeNode: ({ name }) => inTurn(() => removeNode(lab, chaos, name)),
    async enter({ host, command }) {
      const { agent } = lab.host(host);
      if (lab.spec.runtime === 'simulated') throw new UserError(`${host} is simulated, so there is nothing to run on`);
      if (!agent) throw new UserError(`${host} is off. Run \`pinnace chaos start ${host}\` first`);
      return { command: agent.enclosure.enter(command), path: lab.options.env.PATH };
    },
  };
}
