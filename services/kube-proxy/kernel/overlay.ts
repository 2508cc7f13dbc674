// Pods' packets cross between nodes inside VXLAN, so whatever lies between sees only the nodes' own addresses.
import { readFile, writeFile } from 'node:fs/promises';
import { networkInterfaces } from 'node:os';
import { type Cidr, cidrContains, formatCidr, formatIpv4, parseCidr } from '#api/ipv4';
import type { Node } from '#api/types';
import { UserError } from '#process/errors';
import { isIpv4, type NodeNetwork, PROXY_ADDRESS, TUNNEL_LINK, TUNNEL_PORT } from '../node-network.ts';
import { address, baseChain, block, elements, replaceTable } from './nft.ts';
import { run } from './run.ts';

const FORWARDING_SWITCH = '/proc/sys/net/ipv4/ip_forward';

/** A node that has pods. The first address of their range is its end of the tunnel. */
export interface Peer {
  readonly name: string;
  readonly address: string;
  readonly podCidr: Cidr;
}

/** A range outside the cluster's is ignored, or a Node object could draw any traffic to itself. */
export function peerOf({ metadata, spec, status }: Node, { clusterCidr }: NodeNetwork): Peer | undefined {
  const podCidr = parseCidr(spec.podCIDR ?? '');
  const internal = status.addresses?.find((each) => each.type === 'InternalIP' && isIpv4(each.address));
  if (!internal || !podCidr || podCidr.size > clusterCidr.size || !cidrContains(clusterCidr, podCidr.first))
    return undefined;
  return { name: metadata.name, address: internal.address, podCidr };
}

/** It is made from the node's address, so nodes need not tell each other. */
function tunnelMac(nodeAddress: string): string {
  const octets = nodeAddress.split('.').map((octet) => Number(octet).toString(16).padStart(2, '0'));
  return ['02', '50', ...octets].join(':');
}

const batch = (program: 'ip' | 'bridge', commands: readonly string[]): Promise<string> =>
  run(program, ['-batch', '-'], `${commands.join('\n')}\n`);

const query = async <T>(...args: string[]): Promise<T[]> => JSON.parse(await run('ip', ['-json', ...args])) as T[];

function linkWith(nodeAddress: string): string {
  const found = Object.entries(networkInterfaces()).find(([, all]) =>
    all?.some((each) => each.address === nodeAddress),
  );
  if (!found) throw new UserError(`no link of this host has the address ${nodeAddress}: correct --node-ip`);
  return found[0];
}

/** A tunnel that an earlier run left is kept, since pods are using it. The kernel derives its MTU from the link below. */
export async function createTunnel({ nodeAddress, clusterCidr, serviceCidr }: NodeNetwork): Promise<void> {
  if ((await readFile(FORWARDING_SWITCH, 'utf8')).trim() !== '1') await writeFile(FORWARDING_SWITCH, '1');
  const mac = tunnelMac(nodeAddress);
  const links = await query<{ ifname: string; address?: string }>('link', 'show');
  const existing = links.find(({ ifname }) => ifname === TUNNEL_LINK);
  const vxlan = `vxlan id 1 local ${nodeAddress} dev ${linkWith(nodeAddress)} dstport ${TUNNEL_PORT} nolearning`;
  await batch('ip', [
    ...(existing && existing.address !== mac ? [`link delete ${TUNNEL_LINK}`] : []),
    ...(existing?.address === mac ? [] : [`link add ${TUNNEL_LINK} address ${mac} type ${vxlan}`]),
    `link set ${TUNNEL_LINK} up`,
    `address replace ${PROXY_ADDRESS}/32 dev lo scope host`,
    // The node's own packets need some route before nftables can redirect them.
    `route replace ${formatCidr(serviceCidr)} dev ${TUNNEL_LINK} src ${nodeAddress}`,
    `route replace unreachable ${formatCidr(clusterCidr)} metric 1000`,
  ]);
}

export async function routeToPeers(peers: readonly Peer[], { nodeName }: NodeNetwork): Promise<void> {
  const others = peers.filter(({ name }) => name !== nodeName);
  const ownEnds = peers.filter(({ name }) => name === nodeName).map(({ podCidr }) => formatIpv4(podCidr.first));
  const wanted = new Set(others.map(({ podCidr }) => formatCidr(podCidr)));
  const [routes, [link]] = await Promise.all([
    query<{ dst: string; gateway?: string }>('route', 'show', 'dev', TUNNEL_LINK),
    query<{ addr_info: { local: string }[] }>('-4', 'address', 'show', 'dev', TUNNEL_LINK),
    batch(
      'bridge',
      others.map((peer) => `fdb replace ${tunnelMac(peer.address)} dev ${TUNNEL_LINK} dst ${peer.address}`),
    ),
  ]);
  // A link loses its routes with its last address, so an old address goes only once there is a new one.
  const oldEnds = ownEnds.length > 0 ? link?.addr_info.filter(({ local }) => !ownEnds.includes(local)) : [];
  await batch('ip', [
    ...ownEnds.map((end) => `address replace ${end}/32 dev ${TUNNEL_LINK}`),
    ...(oldEnds ?? []).map(({ local }) => `address delete ${local}/32 dev ${TUNNEL_LINK}`),
    ...routes
      .filter(({ dst, gateway }) => gateway && !wanted.has(dst))
      .map(({ dst }) => `route delete ${dst} dev ${TUNNEL_LINK}`),
    ...others.flatMap((peer) => [
      `neighbour replace ${formatIpv4(peer.podCidr.first)} lladdr ${tunnelMac(peer.address)} dev ${TUNNEL_LINK} nud permanent`,
      `route replace ${formatCidr(peer.podCidr)} via ${formatIpv4(peer.podCidr.first)} dev ${TUNNEL_LINK} onlink`,
    ]),
  ]);
}

export function overlayRules(peers: readonly Peer[], network: NodeNetwork): string {
  const pods = formatCidr(network.clusterCidr);
  const cameTheWrongWay = 'fib saddr . iif oif missing';
  return replaceTable('pinnace-overlay', [
    block('set nodes', ['type ipv4_addr', ...elements(peers.map((peer) => address(peer.address)))]),
    // Affinity and NetworkPolicy trust source addresses, so nobody may forge one, or wrap a forged packet in VXLAN.
    baseChain('filter', 'prerouting', -300, [
      'iif lo accept',
      `ip saddr ${pods} ${cameTheWrongWay} drop`,
      `iifname "veth*" ${cameTheWrongWay} drop`,
    ]),
    baseChain('filter', 'input', 0, [`udp dport ${TUNNEL_PORT} ip saddr != @nodes drop`]),
    baseChain('filter', 'forward', 0, [
      `udp dport ${TUNNEL_PORT} ip daddr @nodes drop`,
      // Pods do not know that the tunnel's MTU is below their own.
      'tcp flags syn tcp option maxseg size set rt mtu',
    ]),
    baseChain('nat', 'postrouting', 100, [
      `ip saddr ${pods} ip daddr != ${pods} oif != lo masquerade`,
      // The reply must come back through the tunnel.
      `ip saddr != ${pods} oifname ${TUNNEL_LINK} masquerade`,
    ]),
  ]);
}
