import { createHash } from 'node:crypto';
import { type Cidr, formatCidr } from '#api/ipv4';
import { messageOf } from '#process/errors';
import { type NodeNetwork, PROXY_ADDRESS, type Protocol } from '../node-network.ts';
import { address, baseChain, block, deleteTable, elements, integer, protocol, Ruleset, set } from './nft.ts';
import { run } from './run.ts';

const TABLE = 'pinnace-services';
const MAX_STICKY_CLIENTS = 65_535;

/** Where clients connect. */
export interface Entrance {
  /** Absent for a node port, which is on every address of the node. */
  readonly address?: string;
  readonly port: number;
  /** If given, it is only for these clients. */
  readonly sources?: readonly Cidr[];
}

/** Sends what arrives at some entrances to the destinations in turn. With no destination it is refused. */
export interface Redirect {
  readonly key: string;
  readonly protocol: Protocol;
  readonly entrances: readonly Entrance[];
  /** One of the proxy's sockets, or in nftables mode the backends themselves. */
  readonly destinations: readonly { readonly address: string; readonly port: number }[];
  readonly affinitySeconds?: number;
}

function chainOf({ key, destinations, affinitySeconds, ...redirect }: Redirect): string[] {
  const rules = destinations.map((destination, at) => {
    const target = `${address(destination.address)}:${integer(destination.port)}`;
    // Each rule takes one in N of what the rules before it have left.
    const itsTurn = at < destinations.length - 1 ? `numgen inc mod ${destinations.length - at} 0 ` : '';
    const send = `meta l4proto ${protocol(redirect.protocol)} dnat to ${target}`;
    if (affinitySeconds === undefined) return { returning: [], fresh: itsTurn + send };
    // A counter that counts to one is the only way to put a constant in a key.
    const id = createHash('sha256').update(`${key} ${target}`).digest().readUInt32BE() >>> 1;
    const pair = `ip saddr . numgen inc mod 1 offset ${id}`;
    const remember = `update @sticky { ${pair} timeout ${integer(affinitySeconds)}s }`;
    return { returning: [`${pair} @sticky ${remember} ${send}`], fresh: `${itsTurn}${remember} ${send}` };
  });
  return [...rules.flatMap(({ returning }) => returning), ...rules.map(({ fresh }) => fresh)];
}

function lookupKey(entrance: Entrance, redirect: Redirect): string {
  const port = `${protocol(redirect.protocol)} . ${integer(entrance.port)}`;
  return entrance.address === undefined ? port : `${address(entrance.address)} . ${port}`;
}

const BY_ADDRESS = 'ip daddr . meta l4proto . th dport';
const BY_NODE_PORT = 'fib daddr type local meta l4proto . th dport';

/** The script for one state of the table. It keeps the set of sticky clients, and so empties the table instead of replacing it. */
export function redirectRules(redirects: readonly Redirect[], { clusterCidr, serviceCidr }: NodeNetwork): string {
  const [addresses, nodePorts] = [new Map<string, string>(), new Map<string, string>()];
  const [bySource, claimed, chains]: [string[], string[], string[]] = [[], [], []];
  for (const redirect of redirects) {
    const chain = `redirect-${chains.length}`;
    if (redirect.destinations.length > 0) chains.push(block(`chain ${chain}`, chainOf(redirect)));
    for (const entrance of redirect.entrances) {
      const key = lookupKey(entrance, redirect);
      const [match, map] = entrance.address === undefined ? [BY_NODE_PORT, nodePorts] : [BY_ADDRESS, addresses];
      if (entrance.address !== undefined) claimed.push(key);
      if (redirect.destinations.length === 0 || entrance.sources?.length === 0) continue;
      if (entrance.sources)
        bySource.push(`ip saddr ${set(entrance.sources.map(formatCidr))} ${match} { ${key} } goto ${chain}`);
      // Two Services may name the same external address, and a key given twice would fail the whole script.
      else if (!map.has(key)) map.set(key, `${key} : goto ${chain}`);
    }
  }
  const pods = redirects.flatMap(({ destinations }) => destinations.filter((each) => each.address !== PROXY_ADDRESS));
  const collections: [head: string, type: string, content: string[]][] = [
    ['map addresses', 'ipv4_addr . inet_proto . inet_service : verdict', [...addresses.values()]],
    ['map node-ports', 'inet_proto . inet_service : verdict', [...nodePorts.values()]],
    ['set claimed', 'ipv4_addr . inet_proto . inet_service', claimed],
    ['set hairpins', 'ipv4_addr . ipv4_addr', pods.map((pod) => `${address(pod.address)} . ${address(pod.address)}`)],
  ];
  const refuseUnserved = [
    `ct state new ip daddr ${formatCidr(serviceCidr)} goto refuse`,
    `ct state new ${BY_ADDRESS} @claimed goto refuse`,
  ];
  return [
    block(
      `table ip ${TABLE}`,
      collections.map(([head, type]) => block(head, [`type ${type}`])),
    ),
    `flush table ip ${TABLE}`,
    ...collections.map(([head]) => `flush ${head.replace(' ', ` ip ${TABLE} `)}`),
    block(`table ip ${TABLE}`, [
      block('set sticky', [
        'typeof ip saddr . numgen inc mod 1',
        'flags dynamic,timeout',
        `size ${MAX_STICKY_CLIENTS}`,
      ]),
      ...chains,
      ...collections.map(([head, type, content]) => block(head, [`type ${type}`, ...elements(content)])),
      block('chain entrances', [...bySource, `${BY_ADDRESS} vmap @addresses`, `${BY_NODE_PORT} vmap @node-ports`]),
      block('chain refuse', ['meta l4proto tcp reject with tcp reset', 'reject']),
      baseChain('nat', 'prerouting', -100, ['jump entrances']),
      baseChain('nat', 'output', -100, ['jump entrances']),
      baseChain('filter', 'input', 0, [
        `ip daddr ${PROXY_ADDRESS} ct direction original ct status & dnat == 0 goto refuse`,
      ]),
      baseChain('filter', 'forward', 0, refuseUnserved),
      baseChain('filter', 'output', 0, refuseUnserved),
      // Replies must pass through this node again, to have their source put back.
      baseChain('nat', 'postrouting', 100, [
        'ct status dnat ip saddr . ip daddr @hairpins masquerade',
        `ct status dnat ip daddr != ${formatCidr(clusterCidr)} oif != lo masquerade`,
      ]),
    ]),
  ].join('\n');
}

/** For each UDP entrance, as conntrack's options, where it leads. */
function udpEntrances(redirects: readonly Redirect[]): Map<string, string> {
  const found = new Map<string, string>();
  for (const { entrances, destinations } of redirects.filter((redirect) => redirect.protocol === 'UDP')) {
    for (const entrance of entrances) {
      const filter = `--orig-port-dst ${entrance.port}${entrance.address ? ` --orig-dst ${entrance.address}` : ''}`;
      found.set(filter, (found.get(filter) ?? '') + JSON.stringify(destinations));
    }
  }
  return found;
}

/** The kernel's table of redirects. */
export class Redirects {
  readonly #network: NodeNetwork;
  readonly #ruleset = new Ruleset();
  #udp = new Map<string, string>();

  constructor(network: NodeNetwork) {
    this.#network = network;
  }

  /** What an earlier run left leads to ports that this run may give to other Services. */
  async clear(): Promise<void> {
    await this.#ruleset.apply(deleteTable(TABLE));
    await forgetUdpFlows(`--reply-src ${PROXY_ADDRESS}`);
  }

  async apply(redirects: readonly Redirect[]): Promise<void> {
    await this.#ruleset.apply(redirectRules(redirects, this.#network));
    const udp = udpEntrances(redirects);
    for (const filter of new Set([...udp.keys(), ...this.#udp.keys()])) {
      if (udp.get(filter) !== this.#udp.get(filter)) await forgetUdpFlows(filter);
    }
    this.#udp = udp;
  }
}

/** The kernel consults the rules once for each flow, and a UDP flow lasts as long as its client keeps sending. */
async function forgetUdpFlows(filter: string): Promise<void> {
  try {
    await run('conntrack', ['--delete', '--proto', 'udp', ...filter.split(' ')]);
  } catch (error) {
    if (!messageOf(error).includes(' 0 flow entries')) throw error;
  }
}
