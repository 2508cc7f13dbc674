// The node's own check of a new pod. A pod that names its node has met no scheduler, and a scheduler can be behind.
import { hostPorts, hostPortsClash } from '#api/host-ports';
import { lookUp } from '#api/meta';
import { podSelectsNode } from '#api/node-selector';
import { amountOf, podRequests } from '#api/pod-resources';
import type { Node, Pod } from '#api/types';
import type { Verdict } from './view.ts';

export type Quantities = Readonly<Record<string, string>>;

/** These are confined to the pod's own namespaces. */
const SAFE_SYSCTLS = new Set([
  'kernel.shm_rmid_forced',
  'net.ipv4.ip_local_port_range',
  'net.ipv4.ip_local_reserved_ports',
  'net.ipv4.ip_unprivileged_port_start',
  'net.ipv4.ping_group_range',
  'net.ipv4.tcp_fin_timeout',
  'net.ipv4.tcp_keepalive_intvl',
  'net.ipv4.tcp_keepalive_probes',
  'net.ipv4.tcp_keepalive_time',
  'net.ipv4.tcp_rmem',
  'net.ipv4.tcp_syncookies',
  'net.ipv4.tcp_wmem',
]);

const rejection = (reason: string, why: string): Verdict => ({ reason, message: `Pod was rejected: ${why}` });

/** Returns why the pod may not run beside `neighbours`, if it may not. A static pod can come before the Node is known. */
export function admit(
  pod: Pod,
  neighbours: readonly Pod[],
  node: Node | undefined,
  allocatable: Quantities,
): Verdict | undefined {
  const { os, securityContext, hostUsers } = pod.spec;
  if (os && os.name !== 'linux') return rejection('PodOSNotSupported', `the node runs linux, not ${os.name}`);
  if (hostUsers === false) return rejection('UserNamespacesNotSupported', 'the node cannot give a pod its own users');
  if (node && !podSelectsNode(pod, node)) {
    return rejection(
      'NodeAffinity',
      "Predicate NodeAffinity failed: node(s) didn't match Pod's node affinity/selector",
    );
  }
  const unsafe = securityContext?.sysctls?.find(({ name }) => !SAFE_SYSCTLS.has(name.replaceAll('/', '.')));
  if (unsafe) return rejection('SysctlForbidden', `forbidden sysctl: "${unsafe.name}" not allowlisted`);
  if (hostPorts(pod).some((port) => neighbours.flatMap(hostPorts).some((taken) => hostPortsClash(port, taken)))) {
    return rejection(
      'NodePorts',
      "Predicate NodePorts failed: node(s) didn't have free ports for the requested pod ports",
    );
  }
  return shortage(pod, neighbours, { ...node?.status.allocatable, ...allocatable });
}

export function shortage(pod: Pod, neighbours: readonly Pod[], allocatable: Quantities): Verdict | undefined {
  const requestOf = (other: Pod, name: string): number =>
    name === 'pods' ? 1 : amountOf(name, podRequests(other).get(name));
  for (const name of ['pods', ...podRequests(pod).keys()]) {
    const requested = requestOf(pod, name);
    const used = neighbours.reduce((sum, neighbour) => sum + requestOf(neighbour, name), 0);
    const capacity = amountOf(name, lookUp(allocatable, name));
    if (requested === 0 || used + requested <= capacity) continue;
    const figures = `requested: ${requested}, used: ${used}, capacity: ${capacity}`;
    return rejection(`OutOf${name}`, `Node didn't have enough resource: ${name}, ${figures}`);
  }
  return undefined;
}
