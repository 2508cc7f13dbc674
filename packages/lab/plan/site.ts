// A cluster as it stands in one run: which host runs what, and where each can be reached.
import type { ClusterSpec, NodeSpec, ProcessName } from '../cluster/spec.ts';

/** The ports of a host that has an address to itself. Those of the services are upstream's. */
export const STANDARD_PORTS = {
  api: 6443,
  grpc: 6444,
  etcd: 2379,
  etcdPeer: 2380,
  nats: 4222,
  kubelet: 10250,
  apiserverHealth: 10253,
  schedulerHealth: 10251,
  controllerManagerHealth: 10252,
  kubeletHealth: 10248,
  kubeProxyHealth: 10256,
};

export type PortName = keyof typeof STANDARD_PORTS;

/** What a host is for. */
export interface HostRole {
  readonly name: string;
  readonly processes: readonly ProcessName[];
  /** The nodes that its kubelet stands for: one, or many in a pool of simulated nodes. */
  readonly nodes: readonly NodeSpec[];
}

/** Where a host is. */
export interface Placement {
  /** The address on which its processes listen. */
  readonly address: string;
  /** The name by which other hosts reach it. */
  readonly dialName: string;
  /** The host's folder, as its own processes see it. */
  readonly home: string;
  readonly ports: Readonly<Record<PortName, number>>;
}

export interface Host extends HostRole, Placement {}

export interface Site {
  readonly spec: ClusterSpec;
  readonly hosts: readonly Host[];
  /** The command that starts each process, before any flag. */
  readonly commands: Readonly<Record<ProcessName, readonly string[]>>;
  readonly cniFolder: string;
  /** Set in the run that restores a snapshot. */
  readonly restoredAtSeconds?: number;
  /** A folder that every node sees. */
  readonly sharedFolder?: string;
  /** Addresses that are routed to the nodes. */
  readonly loadBalancerRange?: string;
}

export const LAB_HOST = 'lab';

/** The hosts of a lab on one machine. */
export function hostRoles({ machine, runtime, controlPlanes, nodes, without }: ClusterSpec): HostRole[] {
  const role = (name: string, processes: ProcessName[], hosted: NodeSpec[] = []): HostRole => ({
    name,
    processes: processes.filter((process) => !without.includes(process)),
    nodes: hosted,
  });
  const controlHosts = Array.from({ length: controlPlanes }, (_, index) =>
    role(`control-${index + 1}`, ['etcd', 'apiserver', 'controller-manager', 'scheduler']),
  );
  const nodeHosts = [...new Set(nodes.map(({ host }) => host))].map((name) =>
    role(
      name,
      runtime === 'simulated' ? ['kubelet'] : ['containerd', 'kubelet', 'kube-proxy'],
      nodes.filter(({ host }) => host === name),
    ),
  );
  if (machine?.server) return nodeHosts;
  return [...controlHosts, role(LAB_HOST, ['nats']), ...nodeHosts];
}

export const hostsRunning = (site: Site, process: ProcessName): Host[] =>
  site.hosts.filter(({ processes }) => processes.includes(process));

/** `NAME:PORT` of every copy of a process. */
export const endpointsOf = (site: Site, process: ProcessName, port: PortName): string[] =>
  hostsRunning(site, process).map(({ dialName, ports }) => `${dialName}:${ports[port]}`);

/** What a host's serving certificates are good for. */
export const namesOf = ({ dialName, address }: Host): string[] => [
  ...new Set([dialName, address, 'localhost', '127.0.0.1']),
];
