// The cluster of docker-compose.yml. Each container is a host, with the name of its service.
import { defaultSpec, type ProcessName } from '../cluster/spec.ts';
import { type Host, type HostRole, type Site, STANDARD_PORTS } from '../plan/site.ts';

/** Where each container has its own volume. */
export const CONTAINER_HOME = '/var/lib/pinnace';

const ALONE: ProcessName[] = ['etcd', 'nats', 'apiserver', 'scheduler', 'controller-manager'];

const roles: HostRole[] = [
  ...ALONE.map((name): HostRole => ({ name, processes: [name], nodes: [] })),
  ...defaultSpec.nodes.map((node): HostRole => ({
    name: node.name,
    processes: ['containerd', 'kubelet', 'kube-proxy'],
    nodes: [node],
  })),
];

export type Tools = Pick<Site, 'commands' | 'cniFolder'>;

/**
 * The site as seen from the container at `ownAddress`. A plan needs no other host's address, as Docker resolves their
 * names, and no key holds one. That is why the addresses may all change between `down` and `up`.
 */
export function composeSite(ownAddress: string, tools: Tools): Site {
  const place = (role: HostRole): Host => ({
    ...role,
    address: ownAddress,
    dialName: role.name,
    home: CONTAINER_HOME,
    ports: STANDARD_PORTS,
  });
  return { spec: defaultSpec, hosts: roles.map(place), ...tools };
}
