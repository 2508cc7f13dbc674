import type { Answer } from 'dns-packet';
import { keyOf } from '#api/meta';
import type { Endpoint, EndpointSlice, Service } from '#api/types';
import type { Cache, Index } from '#client/cache';
import { isIpv4, isWithin, type NodeNetwork } from '../node-network.ts';
import { byService, isReady } from '../services/table.ts';

/** Short, because names follow pods through a failover and asking again costs no more than a trip to this node. */
const TTL_SECONDS = 5;
const REVERSE_NAME = /^(\d+)\.(\d+)\.(\d+)\.(\d+)\.in-addr\.arpa$/;

/** A ready endpoint of a Service, under its own name. */
interface Member {
  readonly label: string;
  readonly address: string;
  readonly slice: EndpointSlice;
}

const byClusterIp = ({ spec }: Service): string[] => (isIpv4(spec.clusterIP) ? [spec.clusterIP] : []);
const byAddress = ({ endpoints }: EndpointSlice): string[] => endpoints.flatMap(({ addresses }) => addresses);
const addressRecord = (name: string, data: string): Answer => ({ type: 'A', name, ttl: TTL_SECONDS, data });

function membersOf(slice: EndpointSlice): Member[] {
  const memberOf = ({ addresses: [address], hostname }: Endpoint): Member[] =>
    isIpv4(address) ? [{ label: hostname ?? address.replaceAll('.', '-'), address, slice }] : [];
  return slice.endpoints.filter(isReady).flatMap(memberOf);
}

/** The cluster's names, read straight from the caches. Names are in lower case and have no final dot. */
export class Zone {
  readonly domain: string;
  readonly #network: NodeNetwork;
  readonly #services: Cache<Service>;
  readonly #slicesOf: Index<EndpointSlice>;
  readonly #servicesAt: Index<Service>;
  readonly #slicesAt: Index<EndpointSlice>;

  constructor(domain: string, network: NodeNetwork, services: Cache<Service>, slices: Cache<EndpointSlice>) {
    this.domain = domain;
    this.#network = network;
    this.#services = services;
    this.#slicesOf = slices.index(byService);
    this.#servicesAt = services.index(byClusterIp);
    this.#slicesAt = slices.index(byAddress);
  }

  /** What a resolver needs to remember for a moment that a name does not exist. */
  get authority(): Answer {
    const { domain } = this;
    const timers = { serial: 1, refresh: 7200, retry: 1800, expire: 86_400, minimum: TTL_SECONDS };
    return {
      type: 'SOA',
      name: domain,
      ttl: TTL_SECONDS,
      data: { mname: `ns.dns.${domain}`, rname: `hostmaster.${domain}`, ...timers },
    };
  }

  /** The name's records of every type. `unknown` is a name of the cluster that does not exist, and `foreign` is not the cluster's. */
  lookUp(name: string): Answer[] | 'unknown' | 'foreign' {
    const reversed = REVERSE_NAME.exec(name)?.slice(1).reverse().join('.');
    if (reversed) return this.#pointers(name, reversed);
    if (name === this.domain) return [this.authority];
    if (!name.endsWith(`.${this.domain}`)) return 'foreign';
    const [realm, namespace, owner, ...prefix] = name
      .slice(0, -this.domain.length - 1)
      .split('.')
      .reverse();
    if (realm === 'dns-version' && !namespace) return [{ type: 'TXT', name, ttl: TTL_SECONDS, data: '1.1.0' }];
    if (realm !== 'svc' && realm !== 'pod') return 'unknown';
    // A search path leads here with names such as `com.svc`, and only "no such name" makes every resolver go on.
    if (!owner) return !namespace || this.#services.inNamespace(namespace).length > 0 ? [] : 'unknown';
    const records =
      realm === 'pod'
        ? podRecords(name, owner, prefix)
        : this.#serviceRecords(name, { namespace, name: owner }, prefix);
    return records.length > 0 ? records : 'unknown';
  }

  #nameOf({ metadata }: Service): string {
    return `${metadata.name}.${metadata.namespace}.svc.${this.domain}`;
  }

  /** `prefix` is the labels before the Service's name, nearest first. */
  #serviceRecords(name: string, ref: { namespace?: string; name: string }, prefix: string[]): Answer[] {
    const service = this.#services.get(ref);
    if (!service) return [];
    const { type, externalName = '', clusterIP } = service.spec;
    if (type === 'ExternalName') {
      return prefix.length > 0
        ? []
        : [{ type: 'CNAME', name, ttl: TTL_SECONDS, data: externalName.replace(/\.$/, '') }];
    }
    const members = (): Member[] => this.#slicesOf(keyOf(ref)).flatMap(membersOf);
    const records = (addresses: string[]): Answer[] =>
      [...new Set(addresses)].map((address) => addressRecord(name, address));
    if (prefix.length === 1)
      return records(members().flatMap(({ label, address }) => (label === prefix[0] ? [address] : [])));
    const locators = this.#locators(name, service, members, prefix);
    if (prefix.length > 0) return locators;
    return [...records(isIpv4(clusterIP) ? [clusterIP] : members().map(({ address }) => address)), ...locators];
  }

  /** SRV records: of every port, or under `_port._protocol` of that one. */
  #locators(name: string, service: Service, members: () => Member[], prefix: string[]): Answer[] {
    const serviceName = this.#nameOf(service);
    const hosts = isIpv4(service.spec.clusterIP)
      ? [{ target: serviceName, ports: service.spec.ports }]
      : members().map(({ label, slice }) => ({ target: `${label}.${serviceName}`, ports: slice.ports }));
    return hosts.flatMap(({ target, ports = [] }) =>
      ports
        .filter(
          (port) => prefix.length === 0 || prefix.join('.') === `_${port.protocol?.toLowerCase()}._${port.name ?? ''}`,
        )
        .map(({ port = 0 }): Answer => ({
          type: 'SRV',
          name,
          ttl: TTL_SECONDS,
          data: { priority: 0, weight: 100, port, target },
        })),
    );
  }

  #pointers(name: string, address: string): Answer[] | 'unknown' | 'foreign' {
    const memberNames = this.#slicesAt(address).flatMap((slice) => {
      const service = this.#services.get(byService(slice)[0] ?? '');
      const members = membersOf(slice).filter((member) => member.address === address);
      return service ? members.map(({ label }) => `${label}.${this.#nameOf(service)}`) : [];
    });
    const targets = new Set([...this.#servicesAt(address).map((service) => this.#nameOf(service)), ...memberNames]);
    if (targets.size > 0) return [...targets].map((data) => ({ type: 'PTR', name, ttl: TTL_SECONDS, data }));
    const { clusterCidr, serviceCidr } = this.#network;
    return isWithin(clusterCidr, address) || isWithin(serviceCidr, address) ? 'unknown' : 'foreign';
  }
}

/** `10-244-1-5.default.pod` is 10.244.1.5, whether or not there is such a pod. */
function podRecords(name: string, label: string, prefix: string[]): Answer[] {
  const address = label.replaceAll('-', '.');
  return prefix.length === 0 && isIpv4(address) ? [addressRecord(name, address)] : [];
}
