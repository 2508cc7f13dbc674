import type { PolicyRule } from '#api/types';
import { MASTERS } from '../../authentication/users.ts';
import { allow, EVERYTHING, READ, WRITE } from '../rbac/rules.ts';
import { type DefaultRole, group } from './policy.ts';

// The roles that are meant to be given to people: view, edit, admin and cluster-admin.

const VIEW = [
  allow(
    READ,
    '',
    `bindings configmaps endpoints events limitranges namespaces namespaces/status persistentvolumeclaims
     persistentvolumeclaims/status pods pods/log pods/status replicationcontrollers replicationcontrollers/scale
     replicationcontrollers/status resourcequotas resourcequotas/status serviceaccounts services services/status`,
  ),
  allow(
    READ,
    'apps',
    `controllerrevisions daemonsets daemonsets/status deployments deployments/scale deployments/status replicasets
     replicasets/scale replicasets/status statefulsets statefulsets/scale statefulsets/status`,
  ),
  allow(READ, 'autoscaling', 'horizontalpodautoscalers horizontalpodautoscalers/status'),
  allow(READ, 'batch', 'cronjobs cronjobs/status jobs jobs/status'),
  allow(READ, 'discovery.k8s.io', 'endpointslices'),
  allow(READ, 'metrics.k8s.io', 'pods nodes'),
  allow(READ, 'networking.k8s.io', 'ingresses ingresses/status networkpolicies'),
  allow(READ, 'policy', 'poddisruptionbudgets poddisruptionbudgets/status'),
  allow(READ, 'resource.k8s.io', 'resourceclaims resourceclaims/status resourceclaimtemplates'),
];

// Not Endpoints: whoever writes them can aim a Service at another namespace's pods.
const EDIT = [
  allow(`${READ} ${WRITE}`, '', 'pods/attach pods/exec pods/portforward pods/proxy secrets services/proxy'),
  allow(
    WRITE,
    '',
    'configmaps events persistentvolumeclaims pods replicationcontrollers replicationcontrollers/scale serviceaccounts services',
  ),
  allow('create', '', 'pods/eviction serviceaccounts/token'),
  allow('impersonate', '', 'serviceaccounts'),
  allow(
    WRITE,
    'apps',
    'daemonsets deployments deployments/scale replicasets replicasets/scale statefulsets statefulsets/scale',
  ),
  allow(WRITE, 'autoscaling', 'horizontalpodautoscalers'),
  allow(WRITE, 'batch', 'cronjobs jobs'),
  allow(`${READ} ${WRITE}`, 'coordination.k8s.io', 'leases'),
  allow(WRITE, 'networking.k8s.io', 'ingresses networkpolicies'),
  allow(WRITE, 'policy', 'poddisruptionbudgets'),
  allow(WRITE, 'resource.k8s.io', 'resourceclaims resourceclaimtemplates'),
];

const ADMIN = [
  allow('create', 'authorization.k8s.io', 'localsubjectaccessreviews'),
  allow(`${READ} ${WRITE}`, 'rbac.authorization.k8s.io', 'rolebindings roles'),
];

const partOf = (name: string): Record<string, string> => ({
  [`rbac.authorization.k8s.io/aggregate-to-${name}`]: 'true',
});

/**
 * A role that gathers the rules of every role with its label, which is how an operator extends it to its own kinds.
 * The controller-manager does the gathering. The role starts with the built-in rules, so that it works before then.
 */
function aggregated(name: string, own: PolicyRule[], inherited: PolicyRule[], into?: string): DefaultRole[] {
  const aggregationRule = { clusterRoleSelectors: [{ matchLabels: partOf(name) }] };
  return [
    { name, aggregationRule, rules: [...inherited, ...own], labels: into ? partOf(into) : undefined },
    { name: `system:aggregate-to-${name}`, rules: own, labels: partOf(name) },
  ];
}

export const USER_ROLES: DefaultRole[] = [
  ...aggregated('view', VIEW, [], 'edit'),
  ...aggregated('edit', EDIT, VIEW, 'admin'),
  ...aggregated('admin', ADMIN, [...VIEW, ...EDIT]),
  { name: 'cluster-admin', rules: EVERYTHING, boundTo: [group(MASTERS)] },
];
