import { readKubeconfig } from '#client/kubeconfig';
import type { NatsAccess } from '#process/timeline/nats';
import type { HubAccess } from '../agents/hub-client.ts';
import { asHost, HUB_IDENTITY } from '../agents/protocol.ts';
import { ADMIN } from '../pki/kubeconfig.ts';
import { HostFiles, type KeyPairPaths, type PlannedFile } from '../plan/files.ts';
import { JOINED_WRITER, TIMELINE_KEEPER } from '../plan/processes/nats.ts';
import { firstApiUrl } from '../plan/recipe.ts';
import { endpointsOf, LAB_HOST, type Site } from '../plan/site.ts';
import { CONTAINER_HOME } from './site.ts';

/** The keys of the `lab` container, and where it finds them. */
export interface LabAccess {
  readonly files: PlannedFile[];
  readonly kubeconfig: string;
  readonly authorityFile: string;
  readonly nats: NatsAccess;
  readonly hub: KeyPairPaths;
  readonly joinedWriter: KeyPairPaths;
}

export function labAccess(site: Site): LabAccess {
  const files = new HostFiles(CONTAINER_HOME);
  const keeper = files.keyPair('timeline', 'nats', TIMELINE_KEEPER);
  return {
    kubeconfig: files.kubeconfig('kubeconfig', firstApiUrl(site), ADMIN),
    authorityFile: files.authority('cluster'),
    nats: { servers: endpointsOf(site, 'nats', 'nats'), caFile: files.authority('nats'), ...keeper },
    hub: files.keyPair('hub', 'cluster', HUB_IDENTITY),
    joinedWriter: files.keyPair('joined-nats', 'nats', JOINED_WRITER),
    files: files.planned,
  };
}

/** How the agent of a host that is no node proves who it is. The API gives that user no rights. */
export function agentAccess(name: string, site: Site): { files: PlannedFile[]; hub: HubAccess } {
  const files = new HostFiles(CONTAINER_HOME);
  const kubeconfig = files.kubeconfig('agent.kubeconfig', firstApiUrl(site), asHost(name));
  return { files: files.planned, hub: { host: LAB_HOST, credentials: () => readKubeconfig(kubeconfig) } };
}
