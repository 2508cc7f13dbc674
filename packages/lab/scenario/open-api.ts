import { readKubeconfig } from '#client/kubeconfig';
import type { ClusterFolder } from '../cluster/folder.ts';
import { LAB_CONTEXT } from '../pki/kubeconfig.ts';
import { AdminApi } from '../supervisor/admin-api.ts';

/** The API as the user's kubeconfig gives it, whichever context the user has made the current one. */
export function openAdminApi(folder: ClusterFolder, limitMs?: number): AdminApi {
  const { server, ...credentials } = readKubeconfig(folder.kubeconfig, LAB_CONTEXT);
  return new AdminApi(server, credentials, limitMs);
}
