import { type Cidr, formatCidr, formatIpv4 } from '#api/ipv4';
import { address, baseChain, block, deleteTable, integer, protocol, replaceTable, set } from '../kernel/nft.ts';
import { PROXY_ADDRESS, TUNNEL_LINK } from '../node-network.ts';
import type { Allowance, Firewall, Isolation, Range } from './compile.ts';

const TABLE = 'pinnace-policy';

export const NO_POLICY_RULES = deleteTable(TABLE);

export interface Addresses {
  readonly dnsAddress: string;
  /** The nodes' ends of the tunnel, from which their proxies connect. */
  readonly tunnelEnds: readonly number[];
  /** The range of this node's pods, and those of its addresses whose pod is known. */
  readonly local: { readonly podCidr: Cidr; readonly known: readonly number[] } | undefined;
}

const span = ([first, last]: Range, format: (value: number) => string): string =>
  first === last ? format(first) : `${format(first)}-${format(last)}`;

const addressRanges = (ranges: readonly Range[]): string => set(ranges.map((range) => span(range, formatIpv4)));
const addresses = (all: Iterable<number>): string => set([...all].map(formatIpv4).sort());

function allowanceRule({ sources, destinations, service }: Allowance): string {
  const ports = service ? ` ${protocol(service.protocol)} dport ${span(service.ports, integer)}` : '';
  return `ip saddr ${addressRanges(sources)} ip daddr ${addressRanges(destinations)}${ports} return`;
}

function isolationRules({ isolated, allowances }: Isolation, side: 'saddr' | 'daddr'): string[] {
  if (isolated.size === 0) return [];
  const itself = set([...isolated].map((pod) => `${formatIpv4(pod)} . ${formatIpv4(pod)}`).sort());
  return [
    `ip saddr . ip daddr ${itself} return`,
    ...allowances.map(allowanceRule),
    `ip ${side} ${addresses(isolated)} drop`,
  ];
}

/** Every node checks every connection that it forwards. What goes through the proxy is checked there instead. */
export function policyRules({ ingress, egress }: Firewall, { tunnelEnds, local, dnsAddress }: Addresses): string {
  // A pod starts before its address is reported, and must not be free in the meantime. TCP sends again a second later.
  const strangers = (side: string): string[] =>
    local
      ? [
          `ip ${side} ${formatCidr(local.podCidr)} ip ${side} != ${addresses([local.podCidr.first, ...local.known])} drop`,
        ]
      : [];
  const settled = 'ct state established,related accept';
  return replaceTable(TABLE, [
    block('chain check-egress', isolationRules(egress, 'saddr')),
    block('chain check-ingress', isolationRules(ingress, 'daddr')),
    baseChain('filter', 'forward', 10, [
      settled,
      ...(tunnelEnds.length > 0 ? [`iifname ${TUNNEL_LINK} ip saddr ${addresses(tunnelEnds)} accept`] : []),
      ...strangers('saddr'),
      ...strangers('daddr'),
      'jump check-egress',
      'jump check-ingress',
    ]),
    baseChain('filter', 'input', 10, [
      settled,
      'iif lo accept',
      `ct original ip daddr ${address(dnsAddress)} accept`,
      ...strangers('saddr'),
      `ip daddr != ${PROXY_ADDRESS} jump check-egress`,
    ]),
  ]);
}
