import { DNS_SERVICE_ADDRESS } from '../../cluster/spec.ts';
import type { Identity } from '../../pki/certificates.ts';
import { apiAccessFlags, firstApiUrl, type Flags, type Ingredients, type Recipe, serviceFlags } from '../recipe.ts';
import { endpointsOf } from '../site.ts';
import { CNI_CONFIG_FOLDER, CONTAINERD_SOCKET } from './containerd.ts';

/** Beneath the host's own cgroup, which is the root of all that the host sees. */
const PODS_CGROUP = '/pods';

export const asNode = (name: string): Identity => ({
  user: `system:node:${name}`,
  groups: ['system:nodes'],
  usages: ['client'],
});
export const servingAs = (name: string): Identity => ({ ...asNode(name), usages: ['server'], names: [name] });

function containerdFlags(ingredients: Ingredients): Flags {
  const { host, files } = ingredients;
  const serving = files.keyPair('kubelet', 'cluster', servingAs(host.name));
  return {
    ...apiAccessFlags('kubelet', asNode(host.name), ingredients),
    'hostname-override': host.name,
    'tls-cert-file': serving.certFile,
    'tls-private-key-file': serving.keyFile,
    port: host.ports.kubelet,
    'container-runtime-endpoint': `unix://${CONTAINERD_SOCKET}`,
    'cni-conf-dir': files.path(CNI_CONFIG_FOLDER),
    'cgroup-root': PODS_CGROUP,
  };
}

function simulatedFlags({ host, site, files }: Ingredients): Flags {
  for (const { name } of host.nodes) {
    files.kubeconfig(`nodes/${name}/kubeconfig`, firstApiUrl(site), asNode(name));
    files.keyPair(`nodes/${name}/kubelet`, 'cluster', servingAs(name));
  }
  return {
    apiservers: endpointsOf(site, 'apiserver', 'grpc').join(','),
    'simulated-nodes': host.nodes.map(({ name }) => name).join(','),
    'simulated-credentials-dir': files.path('pki/nodes'),
    port: 0,
  };
}

export const kubelet: Recipe = (ingredients) => {
  const { host, site, files, bootId } = ingredients;
  const [node] = host.nodes;
  const labels = Object.entries(node?.labels ?? {}).map(([key, value]) => `${key}=${value}`);
  return {
    ...serviceFlags('kubelet', 'kubeletHealth', ingredients),
    ...(site.spec.runtime === 'simulated' ? simulatedFlags(ingredients) : containerdFlags(ingredients)),
    runtime: site.spec.runtime,
    timing: site.spec.timing,
    'boot-id': bootId,
    'node-ip': host.address,
    'node-cpu': node?.cpu,
    'node-memory': node?.memory,
    'node-labels': labels.join(',') || undefined,
    'root-dir': files.path('kubelet'),
    'client-ca-file': files.authority('cluster'),
    'cluster-dns': DNS_SERVICE_ADDRESS,
  };
};
