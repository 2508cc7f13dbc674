import { readKubeconfig } from '#client/kubeconfig';
import type { ClusterFolder } from '../cluster/folder.ts';
import { AdminApi } from '../supervisor/admin-api.ts';

/** The API as the user's kubeconfig gives it. */
export function openAdminApi(folder: ClusterFolder, limitMs?: number): AdminApi {
  const { server, ...credentials } = readKubeconfig(folder.kubeconfig);
  return new AdminApi(server, credentials, limitMs);
}
