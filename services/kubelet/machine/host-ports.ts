import { EVERY_ADDRESS, type HostPort, hostPorts } from '#api/host-ports';
import { parseIpv4 } from '#api/ipv4';
import type { Pod } from '#api/types';

const TABLE = 'ip pinnace-host-ports';

/** One port of the node that leads to a pod. */
export interface Forward extends HostPort {
  readonly podUid: string;
  readonly podIP: string;
}

export function forwardsOf(pod: Pod, podIP: string, nodeIP: string): Forward[] {
  return hostPorts(pod)
    .map((port) => ({
      ...port,
      hostIP: port.hostIP === EVERY_ADDRESS ? nodeIP : port.hostIP,
      podUid: pod.metadata.uid,
      podIP,
    }))
    .filter(({ hostIP, protocol }) => parseIpv4(hostIP) !== undefined && /^(TCP|UDP|SCTP)$/.test(protocol));
}

/** A script for `nft` that replaces the whole table in one transaction. */
export function hostPortRules(forwards: readonly Forward[]): string {
  const redirects = forwards.map(
    ({ hostIP, protocol, hostPort, podIP, containerPort }) =>
      `ip daddr ${hostIP} ${protocol.toLowerCase()} dport ${hostPort} dnat to ${podIP}:${containerPort}`,
  );
  // A pod would not accept a packet from its own address.
  const hairpins = forwards.map(({ podIP }) => `ip saddr ${podIP} ip daddr ${podIP} masquerade`);
  return `table ${TABLE}
delete table ${TABLE}
table ${TABLE} {
  chain ports { ${redirects.map((rule) => `${rule};`).join(' ')} }
  chain prerouting { type nat hook prerouting priority -100; jump ports; }
  chain output { type nat hook output priority -100; jump ports; }
  chain postrouting { type nat hook postrouting priority 100; ${hairpins.map((rule) => `${rule};`).join(' ')} }
}
`;
}
