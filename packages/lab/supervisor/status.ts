import type { ClusterFolder } from '../cluster/folder.ts';
import { hostRoles, hostsRunning, type Site } from '../plan/site.ts';
import type { Lab } from './lab.ts';
import type { Status } from './protocol.ts';

export const etcdAddresses = (site: Site): string[] =>
  hostsRunning(site, 'etcd').map(({ address, ports }) => `${address}:${ports.etcd}`);

export function runningStatus(lab: Lab, faults: string[]): Status {
  return {
    state: 'running',
    runtime: lab.spec.runtime,
    kubeconfig: lab.options.folder.kubeconfig,
    apiUrl: lab.api.url,
    apiservers: hostsRunning(lab.site, 'apiserver').map(({ address, ports }) => `${address}:${ports.grpc}`),
    etcdServers: etcdAddresses(lab.site),
    supervisorPid: process.pid,
    hosts: lab.hosts.map(({ name, host, power }) => ({
      name,
      address: host.address,
      state: power,
      nodes: host.nodes.map((node) => node.name),
    })),
    processes: lab.hosts.flatMap(({ host, agent }) =>
      host.processes.map((name) => {
        const { pid = null, state = 'killed' } = agent?.process(name) ?? {};
        return { host: host.name, name, pid, state };
      }),
    ),
    faults,
  };
}

export function stoppedStatus(folder: ClusterFolder): Status {
  const { spec } = folder.require();
  const roles = hostRoles(spec);
  return {
    state: 'stopped',
    runtime: spec.runtime,
    kubeconfig: folder.kubeconfig,
    apiUrl: null,
    apiservers: [],
    etcdServers: [],
    supervisorPid: null,
    hosts: roles.map(({ name, nodes }) => ({
      name,
      address: null,
      state: 'off',
      nodes: nodes.map((node) => node.name),
    })),
    processes: roles.flatMap(({ name: host, processes }) =>
      processes.map((name) => ({ host, name, pid: null, state: 'stopped' as const })),
    ),
    faults: [],
  };
}
