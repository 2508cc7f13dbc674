import { API_SERVICE_ADDRESS, SERVICE_NETWORK } from '../../cluster/spec.ts';
import { type Recipe, serviceFlags } from '../recipe.ts';
import { endpointsOf, namesOf } from '../site.ts';

export const IN_CLUSTER_NAMES = [
  'kubernetes',
  'kubernetes.default',
  'kubernetes.default.svc',
  'kubernetes.default.svc.cluster.local',
  'apiserver',
  API_SERVICE_ADDRESS,
];

export const apiserver: Recipe = (ingredients) => {
  const { host, site, files } = ingredients;
  const names = [...IN_CLUSTER_NAMES, ...namesOf(host)];
  const serving = files.keyPair('apiserver', 'cluster', { user: 'apiserver', usages: ['server'], names });
  const toEtcd = files.keyPair('apiserver-etcd', 'etcd', { user: 'apiserver', usages: ['client'] });
  const toKubelets = files.keyPair('apiserver-kubelet', 'cluster', { user: 'system:apiserver', usages: ['client'] });
  const toExtensions = files.keyPair('front-proxy-client', 'front-proxy', {
    user: 'front-proxy-client',
    usages: ['client'],
  });
  return {
    ...serviceFlags('apiserver', 'apiserverHealth', ingredients),
    'etcd-servers': endpointsOf(site, 'etcd', 'etcd')
      .map((endpoint) => `https://${endpoint}`)
      .join(','),
    'etcd-cafile': files.authority('etcd'),
    'etcd-certfile': toEtcd.certFile,
    'etcd-keyfile': toEtcd.keyFile,
    'bind-address': host.address,
    'advertise-address': host.address,
    'secure-port': host.ports.api,
    'grpc-port': host.ports.grpc,
    'tls-cert-file': serving.certFile,
    'tls-private-key-file': serving.keyFile,
    'client-ca-file': files.authority('cluster'),
    'kubelet-client-certificate': toKubelets.certFile,
    'kubelet-client-key': toKubelets.keyFile,
    'kubelet-certificate-authority': files.authority('cluster'),
    'proxy-client-cert-file': toExtensions.certFile,
    'proxy-client-key-file': toExtensions.keyFile,
    'requestheader-client-ca-file': files.authority('front-proxy'),
    'service-account-signing-key-file': files.secret('service-account.key'),
    'encryption-key-file': files.secret('encryption.key'),
    'service-cluster-ip-range': SERVICE_NETWORK,
    'restored-at': site.restoredAtSeconds,
    timing: site.spec.timing,
  };
};
