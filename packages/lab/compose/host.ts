// The main process of a container that is one of the cluster's hosts.
import { createLogger } from '#process/log';
import { hubOfNode } from '../agents/hub-client.ts';
import { serveHub } from '../agents/serve-hub.ts';
import { ClusterFolder } from '../cluster/folder.ts';
import { loadedImages } from '../cluster/loaded-images.ts';
import type { Cli } from '../commands/command.ts';
import { stopInOrder } from '../host/agent.ts';
import { Turns } from '../host/turns.ts';
import { ensureImages } from '../images/builtin.ts';
import { LAB_HOST, type Site } from '../plan/site.ts';
import { localHost } from '../supervisor/local-host.ts';
import { agentAccess } from './access.ts';
import { containerHost } from './container-host.ts';
import { CONTAINER_HOME } from './site.ts';

export const containerFolder: ClusterFolder = new ClusterFolder(CONTAINER_HOME);

export async function runHost(name: string, site: Site, cli: Cli, signal: AbortSignal): Promise<void> {
  const log = createLogger('agent', 'info');
  const labHost = containerHost(name, site, cli, log);
  const isNode = labHost.nodes.length > 0;
  const builtinImages = isNode ? await ensureImages(cli.progress, cli.env) : [];
  const supplies = {
    site,
    get images() {
      return [...builtinImages, ...loadedImages(containerFolder)];
    },
  };
  const host = localHost(labHost, supplies, signal);
  const hub = isNode ? hubOfNode(LAB_HOST, CONTAINER_HOME, signal) : agentAccess(name, site).hub;
  const turns = new Turns();
  try {
    await host.obey({ verb: 'boot' });
    await serveHub({ ...cli, host, hub, imageFolder: containerFolder.images, turns, log, signal });
  } finally {
    await turns.take(async () => {
      await labHost.setPaused(false);
      await stopInOrder(labHost.agent?.processes ?? []);
      await labHost.kill();
    });
  }
}
