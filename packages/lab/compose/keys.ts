// The `keys` service. It alone sees the authorities' keys, and it puts into each volume only that container's own.
import { chownSync, existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { issue } from '../pki/certificates.ts';
import { type Keyring, loadKeyring } from '../pki/keyring.ts';
import { ADMIN, writeUserKubeconfig } from '../pki/kubeconfig.ts';
import { writeHostFiles } from '../pki/provision.ts';
import type { PlannedFile } from '../plan/files.ts';
import { planHost } from '../plan/plan.ts';
import { type Host, LAB_HOST, type Site } from '../plan/site.ts';
import { agentAccess, labAccess } from './access.ts';

export const USER_KUBECONFIG = 'compose.kubeconfig';

export interface KeyPlaces {
  readonly keyring: string;
  /** Has each container's volume, under its name. */
  readonly volumes: string;
  /** A folder of the user's, which gets a kubeconfig. */
  readonly userFolder: string;
  /** Where the API is published on the user's machine. */
  readonly apiPort: number;
}

/**
 * Compose runs this again whenever it starts any service, so files that are there stay as they are: a running process
 * might be reading them. The receipt comes last, and lists the files so that a newer Pinnace can add one.
 */
function provide(files: readonly PlannedFile[], keyring: Keyring, folder: string, nowMs: number): void {
  const wanted = JSON.stringify([keyring.authorities.cluster.certificate, files]);
  const receipt = join(folder, 'keys.json');
  if (existsSync(receipt) && readFileSync(receipt, 'utf8') === wanted) return;
  writeHostFiles(files, keyring, folder, nowMs);
  writeFileSync(receipt, wanted);
}

function keysOf(host: Host, site: Site): PlannedFile[] {
  const isLab = host.name === LAB_HOST;
  const { files } = planHost(isLab ? { ...host, processes: ['dashboard'] } : host, site);
  const more = isLab ? labAccess(site).files : host.nodes.length === 0 ? agentAccess(host.name, site).files : [];
  // Configuration holds the container's address, so the container writes that itself.
  return [...files.filter(({ kind }) => kind !== 'text'), ...more];
}

export function handOutKeys(site: Site, places: KeyPlaces, nowMs: number): void {
  const keyring = loadKeyring(places.keyring, nowMs);
  for (const host of site.hosts) provide(keysOf(host, site), keyring, join(places.volumes, host.name), nowMs);

  const server = `https://127.0.0.1:${places.apiPort}`;
  const { cluster } = keyring.authorities;
  const parts = { server, authority: cluster.certificate, user: ADMIN.user, ...issue(cluster, ADMIN, nowMs) };
  const kubeconfig = join(places.userFolder, USER_KUBECONFIG);
  writeUserKubeconfig(kubeconfig, `${kubeconfig}.broken`, parts, ['users', 'clusters']);
  // This runs as root, and the file is for whoever owns the folder.
  const { uid, gid } = statSync(places.userFolder);
  chownSync(kubeconfig, uid, gid);
}
