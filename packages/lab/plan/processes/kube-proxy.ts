import { POD_NETWORK } from '../../cluster/spec.ts';
import { apiAccessFlags, type Recipe, serviceFlags } from '../recipe.ts';

export const kubeProxy: Recipe = (ingredients) => ({
  ...serviceFlags('kube-proxy', 'kubeProxyHealth', ingredients),
  ...apiAccessFlags('kube-proxy', { user: 'system:kube-proxy', usages: ['client'] }, ingredients),
  'hostname-override': ingredients.host.name,
  'node-ip': ingredients.host.address,
  'cluster-cidr': POD_NETWORK,
});
