import { type Cidr, parseCidr } from '#api/ipv4';
import { keyOf, lookUp } from '#api/meta';
import type { Endpoint, EndpointSlice, Service, ServicePort } from '#api/types';
import type { Entrance } from '../kernel/redirects.ts';
import { isIpv4, type NodeNetwork, type Protocol } from '../node-network.ts';

const DEFAULT_AFFINITY_SECONDS = 10_800;

export interface Backend {
  /** `address:port` */
  readonly key: string;
  readonly address: string;
  readonly port: number;
}

/** `Local` means only the backends on this node. */
type Reach = 'Cluster' | 'Local';

/** One port of a Service as this node serves it. A traffic policy of `Local` gives the port a second route. */
export interface Route {
  readonly key: string;
  /** `namespace/name` */
  readonly service: string;
  readonly protocol: Protocol;
  readonly entrances: readonly Entrance[];
  /** Ordered by key. */
  readonly backends: readonly Backend[];
  readonly affinitySeconds: number | undefined;
}

/** Files an EndpointSlice under its Service's key. */
export function byService({ metadata: { namespace, labels }, addressType }: EndpointSlice): string[] {
  const name = lookUp(labels, 'kubernetes.io/service-name');
  return name && addressType === 'IPv4' ? [keyOf({ namespace, name })] : [];
}

export const isReady = ({ conditions }: Endpoint): boolean => conditions?.ready ?? true;

const isDraining = ({ conditions }: Endpoint): boolean => Boolean(conditions?.serving && conditions.terminating);

export const routeKey = ({ metadata }: Service, { name = '', protocol }: ServicePort, reach: Reach): string =>
  `${keyOf(metadata)}:${name}/${protocol}/${reach}`;

/** The ready endpoints, or failing any, those that still serve while they shut down. */
function backendsOf(servicePort: ServicePort, slices: readonly EndpointSlice[], onNode: string | undefined): Backend[] {
  const [ready, draining] = [new Map<string, Backend>(), new Map<string, Backend>()];
  for (const { ports = [], endpoints } of slices) {
    const port = ports.find(
      ({ name = '', protocol }) => name === (servicePort.name ?? '') && protocol === servicePort.protocol,
    )?.port;
    for (const endpoint of endpoints) {
      const [address] = endpoint.addresses;
      if (!port || !isIpv4(address) || (onNode !== undefined && endpoint.nodeName !== onNode)) continue;
      const backend = { key: `${address}:${port}`, address, port };
      if (isReady(endpoint)) ready.set(backend.key, backend);
      else if (isDraining(endpoint)) draining.set(backend.key, backend);
    }
  }
  return [...(ready.size > 0 ? ready : draining).values()].sort((one, other) => (one.key < other.key ? -1 : 1));
}

const parseCidrs = (texts: readonly string[]): Cidr[] => texts.flatMap((text) => parseCidr(text.trim()) ?? []);

function externalEntrances({ spec, status }: Service, { port, nodePort }: ServicePort): Entrance[] {
  const ranges = spec.loadBalancerSourceRanges;
  const sources = ranges?.length ? parseCidrs(ranges) : undefined;
  const balancers = (status.loadBalancer?.ingress ?? []).filter(({ ipMode }) => ipMode !== 'Proxy').map(({ ip }) => ip);
  return [
    ...(nodePort ? [{ port: nodePort }] : []),
    ...(spec.externalIPs ?? []).filter(isIpv4).map((address) => ({ address, port })),
    ...balancers.filter(isIpv4).map((address) => ({ address, port, sources })),
  ];
}

function entrancesOf(service: Service, servicePort: ServicePort, network: NodeNetwork): Record<Reach, Entrance[]> {
  const { clusterIP, internalTrafficPolicy = 'Cluster', externalTrafficPolicy = 'Cluster' } = service.spec;
  const entrances: Record<Reach, Entrance[]> = { Cluster: [], Local: [] };
  if (isIpv4(clusterIP)) entrances[internalTrafficPolicy].push({ address: clusterIP, port: servicePort.port });
  const external = externalEntrances(service, servicePort);
  entrances[externalTrafficPolicy].push(...external);
  if (externalTrafficPolicy === 'Local') {
    // The policy is for clients outside the cluster. Pods and the node itself reach every backend.
    const sources = [network.clusterCidr, ...parseCidrs([`${network.nodeAddress}/32`, '127.0.0.0/8'])];
    entrances.Cluster.push(...external.filter((each) => !each.sources).map((each) => ({ ...each, sources })));
  }
  return entrances;
}

/** A headless Service's routes have no entrance, and serve only an Ingress. */
export function routesOf(service: Service, slices: readonly EndpointSlice[], network: NodeNetwork): Route[] {
  const { metadata, spec } = service;
  if (spec.type === 'ExternalName' || lookUp(metadata.labels, 'service.kubernetes.io/service-proxy-name')) return [];
  const timeoutSeconds = spec.sessionAffinityConfig?.clientIP?.timeoutSeconds ?? DEFAULT_AFFINITY_SECONDS;
  const affinitySeconds = spec.sessionAffinity === 'ClientIP' ? timeoutSeconds : undefined;
  return (spec.ports ?? []).flatMap((servicePort) => {
    const { protocol = 'TCP' } = servicePort;
    if (protocol === 'SCTP') return [];
    const entrances = entrancesOf(service, servicePort, network);
    const reaches: Reach[] = entrances.Local.length > 0 ? ['Cluster', 'Local'] : ['Cluster'];
    return reaches.map((reach) => ({
      key: routeKey(service, servicePort, reach),
      service: keyOf(metadata),
      protocol,
      entrances: entrances[reach],
      backends: backendsOf(servicePort, slices, reach === 'Local' ? network.nodeName : undefined),
      affinitySeconds,
    }));
  });
}
