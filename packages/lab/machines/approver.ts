import type { CertificateSigningRequest } from '#api/types';
import type { AdminApi } from '../supervisor/admin-api.ts';
import { isNodesDue, SIGNING_REQUESTS } from './certificates.ts';

/** The controller-manager approves only a kubelet's client certificate, and leaves the rest to whoever runs the nodes. */
export async function approveNodeRequests(api: AdminApi): Promise<void> {
  const { items } = await api.read<{ items: CertificateSigningRequest[] }>('GET', SIGNING_REQUESTS);
  for (const { metadata, spec, status } of items) {
    if (status.conditions?.length || !isNodesDue(spec)) continue;
    const conditions = [{ type: 'Approved', status: 'True', reason: 'JoiningMachine' }];
    const approval = { metadata: { resourceVersion: metadata.resourceVersion }, status: { conditions } };
    await api.send('PATCH', `${SIGNING_REQUESTS}/${encodeURIComponent(metadata.name)}/approval`, approval);
  }
}
