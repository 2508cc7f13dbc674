import { type Cidr, cidrContains, parseIpv4 } from '#api/ipv4';

/** Every socket of the proxy listens here. Only packets that nftables has redirected may reach it. */
export const PROXY_ADDRESS = '169.254.96.1';
export const TUNNEL_LINK = 'pinnace0';
export const TUNNEL_PORT = 4789;

export type Protocol = 'TCP' | 'UDP';

/** This node's place in the cluster's network. */
export interface NodeNetwork {
  readonly nodeName: string;
  readonly nodeAddress: string;
  readonly clusterCidr: Cidr;
  readonly serviceCidr: Cidr;
  readonly dnsAddress: string;
}

export const isIpv4 = (text: string | undefined): text is string => parseIpv4(text ?? '') !== undefined;

export const isWithin = (cidr: Cidr, address: string): boolean => cidrContains(cidr, parseIpv4(address) ?? -1);
