import { POD_NETWORK } from '../../cluster/spec.ts';
import type { Identity } from '../../pki/certificates.ts';
import { apiAccessFlags, type Recipe, serviceFlags } from '../recipe.ts';

export const KUBE_PROXY: Identity = { user: 'system:kube-proxy', usages: ['client'] };

export const kubeProxy: Recipe = (ingredients) => ({
  ...serviceFlags('kube-proxy', 'kubeProxyHealth', ingredients),
  ...apiAccessFlags('kube-proxy', KUBE_PROXY, ingredients),
  'hostname-override': ingredients.host.name,
  'node-ip': ingredients.host.address,
  'cluster-cidr': POD_NETWORK,
});
