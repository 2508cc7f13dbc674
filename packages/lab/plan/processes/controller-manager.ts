import { POD_NETWORK } from '../../cluster/spec.ts';
import { apiAccessFlags, electionFlags, type Recipe, serviceFlags } from '../recipe.ts';

export const controllerManager: Recipe = (ingredients) => ({
  ...serviceFlags('controller-manager', 'controllerManagerHealth', ingredients),
  ...apiAccessFlags('controller-manager', { user: 'system:kube-controller-manager', usages: ['client'] }, ingredients),
  ...electionFlags('controller-manager', ingredients),
  'cluster-cidr': POD_NETWORK,
  'root-ca-file': ingredients.files.authority('cluster'),
  'cluster-signing-cert-file': ingredients.files.authority('cluster'),
  'cluster-signing-key-file': ingredients.files.secret('cluster-ca.key'),
  'cluster-signing-duration': `${ingredients.site.spec.certificateLifeMs}ms`,
  'shared-volume-dir': ingredients.site.sharedFolder,
  'load-balancer-range': ingredients.site.loadBalancerRange,
  timing: ingredients.site.spec.timing,
});
