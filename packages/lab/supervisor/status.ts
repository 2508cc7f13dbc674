import type { ClusterFolder } from '../cluster/folder.ts';
import { hostRoles, hostsRunning, type Site } from '../plan/site.ts';
import type { Fleet } from './fleet.ts';
import type { Lab } from './lab.ts';
import type { Status } from './protocol.ts';

export const etcdAddresses = (site: Site): string[] =>
  hostsRunning(site, 'etcd').map(({ address, ports }) => `${address}:${ports.etcd}`);

export function fleetStatus(fleet: Fleet): Pick<Status, 'state' | 'supervisorPid' | 'hosts' | 'processes'> {
  const hosts = fleet.hosts();
  return {
    state: 'running',
    supervisorPid: process.pid,
    hosts: hosts.map(({ name, address, power, nodes }) => ({ name, address, state: power, nodes: [...nodes] })),
    processes: hosts.flatMap(({ name, processes }) => processes.map((process) => ({ host: name, ...process }))),
  };
}

export function runningStatus(lab: Lab, fleet: Fleet, faults: string[]): Status {
  return {
    ...fleetStatus(fleet),
    runtime: lab.spec.runtime,
    kubeconfig: lab.options.folder.kubeconfig,
    apiUrl: lab.api.url,
    apiservers: hostsRunning(lab.site, 'apiserver').map(({ address, ports }) => `${address}:${ports.grpc}`),
    etcdServers: etcdAddresses(lab.site),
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
