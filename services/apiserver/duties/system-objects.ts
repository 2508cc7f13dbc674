import { formatCidr, formatIpv4, parseCidr } from '#api/ipv4';
import type { Draft, Kind, KubeObject } from '#api/kind';
import { Namespace, PriorityClass, Service, ServiceCIDR } from '#api/kinds';
import type { ObjectRef } from '#api/meta';
import { unlessRefused } from '#client/client';
import { UserError } from '#process/errors';
import type { Apiserver } from '../apiserver.ts';
import { SYSTEM_PRIORITIES } from '../resources/scheduling/priority-class.ts';

const NAMESPACES = ['default', 'kube-node-lease', 'kube-public', 'kube-system'];

export const KUBERNETES_SERVICE = { namespace: 'default', name: 'kubernetes' };

async function ensure<T extends KubeObject>(
  api: Apiserver,
  kind: Kind<T>,
  draft: NoInfer<Draft<T>> & { metadata: ObjectRef },
): Promise<void> {
  if (api.storage.get(kind, draft.metadata)) return;
  // Another apiserver may be quicker, which for the Service shows as its address being taken.
  await unlessRefused(api.client.create(kind, draft), 'AlreadyExists').catch((error: unknown) => {
    if (!api.storage.get(kind, draft.metadata)) throw error;
  });
}

/** Makes what every cluster has, and makes it again if it has been deleted. */
export async function ensureSystemObjects(api: Apiserver): Promise<void> {
  const range = parseCidr(api.settings['service-cluster-ip-range']);
  if (!range) throw new UserError('--service-cluster-ip-range must be an IPv4 network such as 10.96.0.0/16');
  await Promise.all([
    ...NAMESPACES.map((name) => ensure(api, Namespace, { metadata: { name }, spec: {} })),
    ...[...SYSTEM_PRIORITIES].map(([name, value]) => ensure(api, PriorityClass, { metadata: { name }, value })),
    ensure(api, ServiceCIDR, { metadata: { name: 'kubernetes' }, spec: { cidrs: [formatCidr(range)] } }),
  ]);
  await ensure(api, Service, {
    metadata: { ...KUBERNETES_SERVICE, labels: { component: 'apiserver', provider: 'kubernetes' } },
    spec: {
      clusterIP: formatIpv4(range.first + 1),
      ports: [{ name: 'https', port: 443, targetPort: api.settings['secure-port'] }],
    },
  });
}
