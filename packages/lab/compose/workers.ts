// The `worker` service: nodes that get no keys, and join by token as a machine does.
import { resolvePtr } from 'node:dns/promises';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { fetchImages, hubOfNode } from '../agents/hub-client.ts';
import type { Cli } from '../commands/command.ts';
import { createToken, tokenPath } from '../commands/token.ts';
import { publishAuthority } from '../machines/admission.ts';
import { enrol, type Invitation, keepCredentials } from '../machines/enrol.ts';
import { LAB_HOST } from '../plan/site.ts';
import type { AdminApi } from '../supervisor/admin-api.ts';
import { WORKER_PREFIX } from './boots.ts';
import { containerFolder } from './host.ts';
import { insist } from './insist.ts';
import { CONTAINER_HOME } from './site.ts';

/** In a volume that the lab writes and the workers read. */
const INVITATION_FILE = '/invitation/invitation.json';

const readInvitation = (): Invitation => JSON.parse(readFileSync(INVITATION_FILE, 'utf8')) as Invitation;

/** Leaves a token for the workers, unless the last one is still there. */
export async function inviteWorkers(api: AdminApi, authorityFile: string): Promise<void> {
  const hash = await publishAuthority(api, authorityFile);
  if (existsSync(INVITATION_FILE) && (await api.send('GET', tokenPath(readInvitation().token))).code === 200) return;
  const token = await createToken(api, { expiresAtMs: Infinity, groups: [], description: 'for compose workers' });
  const invitation: Invitation = { server: api.url, hub: LAB_HOST, token, hash };
  writeFileSync(`${INVITATION_FILE}.new`, JSON.stringify(invitation), { mode: 0o600, flush: true });
  renameSync(`${INVITATION_FILE}.new`, INVITATION_FILE);
}

/** With Compose's number for it, which a container learns only from its name in Docker's DNS. Else with its id. */
export async function workerName(address: string): Promise<string> {
  // Not `reverse`, which answers from /etc/hosts.
  const [container = ''] = await resolvePtr(`${address.split('.').reverse().join('.')}.in-addr.arpa`).catch(() => []);
  return WORKER_PREFIX + (/^[^.]*[-_](\d+)(\.|$)/.exec(container)?.[1] ?? hostname());
}

/** At every start, so a worker keeps nothing that it needs. */
export function joinAsWorker(name: string, cli: Cli, signal: AbortSignal): Promise<void> {
  return insist(cli, signal, 'the cluster to admit this worker', async () => {
    keepCredentials(await enrol(readInvitation(), name, cli.clock), CONTAINER_HOME);
    await fetchImages(hubOfNode(LAB_HOST, CONTAINER_HOME, signal), containerFolder.images);
  });
}
