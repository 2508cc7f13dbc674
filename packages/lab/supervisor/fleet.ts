import type { Clock } from '#process/clock';
import type { Logger } from '#process/log';
import type { Timeline } from '#process/timeline/record';
import type { Hub } from '../agents/hub.ts';
import type { Ground } from '../ground/ground.ts';
import type { RuledHost } from '../host/ruled-host.ts';
import type { AdminApi } from './admin-api.ts';

/** The hosts that one supervisor rules, wherever they run. */
export interface Fleet {
  readonly hosts: () => RuledHost[];
  /** Where the agents of hosts in other containers or on other machines call in. */
  readonly hub: Hub | undefined;
  readonly setCuts: Ground['setCuts'];
  readonly api: AdminApi;
  readonly timeline: Timeline;
  readonly clock: Clock;
  readonly log: Logger;
  readonly signal: AbortSignal;
}

export const takesImages = ({ power, processes }: RuledHost): boolean =>
  power === 'on' && processes.some(({ name, state }) => name === 'containerd' && state === 'running');

/** Gives the nodes that have the images now. The others import what they lack when they next boot. */
export async function importImages(fleet: Fleet): Promise<string[]> {
  const nodes = fleet.hosts().filter(takesImages);
  const results = await Promise.allSettled(nodes.map((node) => node.obey({ verb: 'import-images' })));
  for (const result of results) if (result.status === 'rejected') throw result.reason;
  return nodes.map(({ name }) => name);
}
