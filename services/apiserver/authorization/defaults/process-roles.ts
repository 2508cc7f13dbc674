import { allow, READ } from '../rbac/rules.ts';
import { type DefaultRole, user } from './policy.ts';

// What Pinnace's own processes may do. The kubelets' rights are in ../node.ts.

const recordEvents = [
  allow('create update patch', '', 'events'),
  allow('create update patch', 'events.k8s.io', 'events'),
];

export const PROCESS_ROLES: DefaultRole[] = [
  {
    name: 'system:kube-scheduler',
    boundTo: [user('system:kube-scheduler')],
    rules: [
      allow('create', '', 'pods/binding bindings'),
      allow('update patch', '', 'pods/status persistentvolumeclaims'),
      allow('delete', '', 'pods'),
      allow(READ, '', 'pods nodes namespaces services persistentvolumeclaims persistentvolumes'),
      allow(READ, 'policy', 'poddisruptionbudgets'),
      allow(READ, 'storage.k8s.io', 'storageclasses'),
      ...recordEvents,
    ],
  },
  {
    name: 'system::leader-locking-kube-scheduler',
    namespace: 'kube-system',
    boundTo: [user('system:kube-scheduler')],
    rules: [
      allow('create', 'coordination.k8s.io', 'leases'),
      allow(`${READ} update patch`, 'coordination.k8s.io', 'leases', 'kube-scheduler'),
    ],
  },
  {
    name: 'system:kube-controller-manager',
    boundTo: [user('system:kube-controller-manager')],
    rules: [
      // The garbage collector and the deletion of namespaces reach every kind. Neither needs exec or the proxies,
      // but a rule cannot leave subresources out.
      allow(`${READ} update patch delete deletecollection`, '*', '*'),
      allow(
        'create',
        '',
        `pods pods/eviction endpoints configmaps secrets serviceaccounts serviceaccounts/token
         persistentvolumes persistentvolumeclaims`,
      ),
      allow('create', 'apps', 'replicasets controllerrevisions'),
      allow('create', 'batch', 'jobs'),
      allow('create', 'discovery.k8s.io', 'endpointslices'),
      allow('create', 'coordination.k8s.io', 'leases'),
      allow('create', 'storage.k8s.io', 'storageclasses'),
      allow('create', 'networking.k8s.io', 'ingressclasses'),
      allow('create', 'authorization.k8s.io', 'subjectaccessreviews'),
      allow('approve sign', 'certificates.k8s.io', 'signers', 'kubernetes.io/*'),
      allow('escalate', 'rbac.authorization.k8s.io', 'clusterroles'),
      ...recordEvents,
    ],
  },
  {
    name: 'system:pinnace-dashboard',
    boundTo: [user('system:pinnace-dashboard')],
    rules: [
      allow(READ, '', 'nodes pods services'),
      allow('get', '', 'pods/log'),
      allow(READ, 'discovery.k8s.io', 'endpointslices'),
      allow(READ, 'coordination.k8s.io', 'leases'),
    ],
  },
  {
    name: 'system:node-proxier',
    boundTo: [user('system:kube-proxy')],
    rules: [
      allow(READ, '', 'services nodes pods namespaces'),
      allow(READ, 'discovery.k8s.io', 'endpointslices'),
      allow(READ, 'networking.k8s.io', 'ingresses ingressclasses networkpolicies'),
    ],
  },
];
