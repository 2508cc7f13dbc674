import { AUTHENTICATED, NODES, SERVICE_ACCOUNTS, UNAUTHENTICATED } from '../../authentication/users.ts';
import { allow, allowPaths, READ } from '../rbac/rules.ts';
import { type DefaultRole, group } from './policy.ts';

// What everybody may do, what a joining machine may do, and the roles that add-ons expect to find.

const CERTIFICATES = 'certificates.k8s.io';
const everybody = [group(AUTHENTICATED), group(UNAUTHENTICATED)];
const joiningMachines = [group('system:bootstrappers')];

export const SYSTEM_ROLES: DefaultRole[] = [
  {
    name: 'system:public-info-viewer',
    boundTo: everybody,
    rules: [allowPaths('/healthz /livez /readyz /version /version/')],
  },
  {
    name: 'system:cluster-info-viewer',
    namespace: 'kube-public',
    boundTo: everybody,
    rules: [allow('get', '', 'configmaps', 'cluster-info')],
  },
  {
    name: 'system:discovery',
    boundTo: [group(AUTHENTICATED)],
    rules: [allowPaths('/api /api/* /apis /apis/* /healthz /livez /openapi /openapi/* /readyz /version /version/')],
  },
  {
    name: 'system:basic-user',
    boundTo: [group(AUTHENTICATED)],
    rules: [
      allow('create', 'authorization.k8s.io', 'selfsubjectaccessreviews selfsubjectrulesreviews'),
      allow('create', 'authentication.k8s.io', 'selfsubjectreviews'),
    ],
  },
  {
    name: 'system:service-account-issuer-discovery',
    boundTo: [group(SERVICE_ACCOUNTS)],
    rules: [
      allowPaths(
        '/.well-known/openid-configuration /.well-known/openid-configuration/ /openid/v1/jwks /openid/v1/jwks/',
      ),
    ],
  },
  {
    name: 'system:monitoring',
    boundTo: [group('system:monitoring')],
    rules: [
      allowPaths('/healthz /healthz/* /livez /livez/* /metrics /readyz /readyz/*'),
      allow('get', '', 'nodes/metrics'),
    ],
  },
  {
    name: 'system:node-bootstrapper',
    boundTo: joiningMachines,
    rules: [allow(`create ${READ}`, CERTIFICATES, 'certificatesigningrequests')],
  },
  {
    name: 'system:certificates.k8s.io:certificatesigningrequests:nodeclient',
    boundTo: joiningMachines,
    rules: [allow('create', CERTIFICATES, 'certificatesigningrequests/nodeclient')],
  },
  {
    name: 'system:certificates.k8s.io:certificatesigningrequests:selfnodeclient',
    boundTo: [group(NODES)],
    rules: [allow('create', CERTIFICATES, 'certificatesigningrequests/selfnodeclient')],
  },
  {
    name: 'system:auth-delegator',
    rules: [
      allow('create', 'authentication.k8s.io', 'tokenreviews'),
      allow('create', 'authorization.k8s.io', 'subjectaccessreviews'),
    ],
  },
  {
    name: 'extension-apiserver-authentication-reader',
    namespace: 'kube-system',
    rules: [allow(READ, '', 'configmaps', 'extension-apiserver-authentication')],
  },
  {
    name: 'system:kubelet-api-admin',
    rules: [allow(READ, '', 'nodes'), allow('*', '', 'nodes/log nodes/metrics nodes/proxy nodes/stats')],
  },
];
