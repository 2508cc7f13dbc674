// What a cluster does so that nodes can join it by token.
import { readFileSync } from 'node:fs';
import { repeat } from '../host/poll.ts';
import type { AdminApi } from '../supervisor/admin-api.ts';
import type { Fleet } from '../supervisor/fleet.ts';
import { approveNodeRequests } from './approver.ts';
import { authorityHash } from './certificates.ts';
import { CONFIG_MAPS_OF_ALL } from './enrol.ts';

const INTERVAL_MS = 500;

/** Puts the cluster's CA where a stranger may read it, and gives the hash by which the stranger can trust it. */
export async function publishAuthority(api: AdminApi, authorityFile: string): Promise<string> {
  const authority = readFileSync(authorityFile, 'utf8');
  const cluster = `- cluster:\n    server: ${api.url}\n    certificate-authority-data: ${btoa(authority)}\n  name: ""\n`;
  const data = { kubeconfig: `apiVersion: v1\nkind: Config\nclusters:\n${cluster}` };
  const info = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'cluster-info' }, data };
  const path = `${CONFIG_MAPS_OF_ALL}/cluster-info?fieldManager=pinnace&force=true`;
  await api.read('PATCH', path, info, 'application/apply-patch+yaml');
  return authorityHash(authority);
}

/** Approves the requests of nodes that join, and forgets those whose agent is away and whose Node is gone. */
export function keepAdmittingNodes(parts: Pick<Fleet, 'api' | 'hub' | 'clock' | 'log' | 'signal'>): void {
  void repeat(parts, INTERVAL_MS, async () => {
    const { api, hub } = parts;
    await approveNodeRequests(api);
    for (const name of hub?.absentees ?? []) {
      if ((await api.send('GET', `/api/v1/nodes/${name}`)).code === 404) hub?.forgetAbsentee(name);
    }
  });
}
