import { sameJson } from '#api/equal';
import { cidrContains, parseIpv4 } from '#api/ipv4';
import { Namespace, NetworkPolicy, Pod } from '#api/kinds';
import type { Cache } from '#client/cache';
import type { Informers } from '#client/informers';
import { Ruleset } from '../kernel/nft.ts';
import type { Peer } from '../kernel/overlay.ts';
import type { NodeNetwork } from '../node-network.ts';
import type { Permission } from '../services/balancer.ts';
import { compileFirewall, type Firewall, ownAddress, permits } from './compile.ts';
import { NO_POLICY_RULES, policyRules } from './rules.ts';

const visiblePart = (pod: Pod | undefined): unknown => pod && [ownAddress(pod), pod.metadata.labels];

/** Enforces NetworkPolicy: in the kernel for what is forwarded, and through `permits` for what the proxy relays. */
export class PolicyEnforcer {
  readonly #informers: Informers;
  readonly #network: NodeNetwork;
  readonly #onChange: () => void;
  readonly #policies: Cache<NetworkPolicy>;
  readonly #ruleset = new Ruleset();
  #subjects: { pods: Cache<Pod>; namespaces: Cache<Namespace> } | undefined;
  #compiled: Firewall | undefined;

  /** `onChange` asks for a call to `sync`. */
  constructor(informers: Informers, network: NodeNetwork, onChange: () => void) {
    this.#informers = informers;
    this.#network = network;
    this.#onChange = () => {
      this.#compiled = undefined;
      onChange();
    };
    this.#policies = informers.of(NetworkPolicy);
    this.#policies.onChange(this.#onChange);
  }

  /** A backend sees the proxy's address, so its policy must be applied to the real client here. */
  readonly permits: Permission = (client, { address, port }, protocol) => {
    const isThisNode = client === this.#network.nodeAddress || client.startsWith('127.');
    if (this.#policies.size === 0 || isThisNode) return true;
    const [source = -1, destination = -1] = [parseIpv4(client), parseIpv4(address)];
    return permits(this.#firewall, { source, destination, protocol, port });
  };

  async sync(peers: readonly Peer[]): Promise<void> {
    if (this.#policies.size === 0) {
      await this.#ruleset.apply(NO_POLICY_RULES);
      return;
    }
    const { pods } = (this.#subjects ??= this.#watchSubjects());
    await this.#informers.synced();
    const { nodeName, dnsAddress } = this.#network;
    const podCidr = peers.find(({ name }) => name === nodeName)?.podCidr;
    const addresses = pods.list().flatMap((pod) => ownAddress(pod) ?? []);
    const local = podCidr && { podCidr, known: addresses.filter((address) => cidrContains(podCidr, address)) };
    const tunnelEnds = peers.map((peer) => peer.podCidr.first);
    await this.#ruleset.apply(policyRules(this.#firewall, { tunnelEnds, local, dnsAddress }));
  }

  /** Compiled when it is needed, so a new backend is guarded from its first connection, however far behind nftables is. */
  get #firewall(): Firewall {
    const { pods, namespaces } = this.#subjects ?? {};
    return (this.#compiled ??= compileFirewall({
      policies: this.#policies.list(),
      pods: pods?.list() ?? [],
      namespaceLabels: (name) => namespaces?.get(name)?.metadata.labels,
    }));
  }

  /** Watching every pod from every node is costly, so it starts with the first policy. */
  #watchSubjects(): { pods: Cache<Pod>; namespaces: Cache<Namespace> } {
    const [pods, namespaces] = [this.#informers.of(Pod), this.#informers.of(Namespace)];
    pods.onChange((now, before) => sameJson(visiblePart(now), visiblePart(before)) || this.#onChange());
    namespaces.onChange(this.#onChange);
    return { pods, namespaces };
  }
}
