// The cluster of docker-compose.yml. Each container is a host, with the name of its service.
import { defaultNode, defaultSpec, type ProcessName } from '../cluster/spec.ts';
import { type Host, type HostRole, LAB_HOST, type Site, STANDARD_PORTS } from '../plan/site.ts';

/** Where each container has its own volume. */
export const CONTAINER_HOME = '/var/lib/pinnace';

const ALONE: ProcessName[] = ['etcd', 'nats', 'apiserver', 'scheduler', 'controller-manager'];

const nodeRole = (name: string): HostRole => ({
  name,
  processes: ['containerd', 'kubelet', 'kube-proxy'],
  nodes: [defaultNode(name)],
});

const roles: HostRole[] = [
  { name: LAB_HOST, processes: [], nodes: [] },
  ...ALONE.map((name): HostRole => ({ name, processes: [name], nodes: [] })),
  ...defaultSpec.nodes.map(({ name }) => nodeRole(name)),
];

export type Tools = Pick<Site, 'commands' | 'cniFolder'>;

/**
 * The site as seen from the container at `ownAddress`. A plan needs no other host's address, as Docker resolves their
 * names, and no key holds one. That is why the addresses may all change between `down` and `up`. A worker sees itself.
 */
export function composeSite(ownAddress: string, tools: Tools, worker?: string): Site {
  const place = (role: HostRole): Host => ({
    ...role,
    address: ownAddress,
    dialName: role.name,
    home: CONTAINER_HOME,
    ports: STANDARD_PORTS,
  });
  return { spec: defaultSpec, hosts: [...roles, ...(worker ? [nodeRole(worker)] : [])].map(place), ...tools };
}
