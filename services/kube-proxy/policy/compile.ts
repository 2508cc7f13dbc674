import { type Cidr, parseCidr, parseIpv4 } from '#api/ipv4';
import { type Labels, selects } from '#api/label-selector';
import { isPodFinished } from '#api/pod-state';
import type { IPBlock, NetworkPolicy, NetworkPolicyPeer, NetworkPolicyPort, Pod } from '#api/types';

type Protocol = 'TCP' | 'UDP' | 'SCTP';

/** Addresses or ports, with both ends included. */
export type Range = readonly [first: number, last: number];

export interface Allowance {
  readonly sources: readonly Range[];
  readonly destinations: readonly Range[];
  /** Absent when every protocol is allowed. */
  readonly service?: { readonly protocol: Protocol; readonly ports: Range };
}

/** One direction: a pod that is isolated in it may have only the connections that an allowance covers. */
export interface Isolation {
  readonly isolated: ReadonlySet<number>;
  readonly allowances: readonly Allowance[];
}

/** All NetworkPolicies, in terms of addresses. The proxy and the kernel's rules both go by it. */
export interface Firewall {
  readonly ingress: Isolation;
  readonly egress: Isolation;
}

export interface PolicyView {
  readonly policies: readonly NetworkPolicy[];
  readonly pods: readonly Pod[];
  readonly namespaceLabels: (namespace: string) => Labels | undefined;
}

/** One side of a rule. The pods are kept because a named port means another number on each. */
interface Party {
  readonly ranges: readonly Range[];
  readonly pods: readonly Pod[];
}

const EVERY_ADDRESS: Range = [0, 2 ** 32 - 1];
const EVERY_PORT: Range = [0, 65_535];

/** A pod on the host's network has no address of its own, and a finished pod's may be another's by now. */
export const ownAddress = (pod: Pod): number | undefined =>
  pod.spec.hostNetwork || isPodFinished(pod) ? undefined : parseIpv4(pod.status.podIP ?? '');

const addressesOf = (pods: readonly Pod[]): number[] => pods.flatMap((pod) => ownAddress(pod) ?? []);
const partyOf = (pods: readonly Pod[]): Party => ({
  pods,
  ranges: addressesOf(pods).map((address) => [address, address]),
});
const rangeOf = ({ first, size }: Cidr): Range => [first, first + size - 1];
const covers = (ranges: readonly Range[], value: number): boolean =>
  ranges.some(([first, last]) => first <= value && value <= last);

function without(ranges: readonly Range[], [holeFirst, holeLast]: Range): Range[] {
  return ranges
    .flatMap(([first, last]): Range[] => [
      [first, Math.min(last, holeFirst - 1)],
      [Math.max(first, holeLast + 1), last],
    ])
    .filter(([first, last]) => first <= last);
}

function blockRanges({ cidr, except = [] }: IPBlock): Range[] {
  const rangesOf = (texts: string[]): Range[] => texts.flatMap((text) => parseCidr(text) ?? []).map(rangeOf);
  return rangesOf(except).reduce(without, rangesOf([cidr]));
}

/** Sorted, with none that overlap or touch. */
function merged(ranges: readonly Range[]): Range[] {
  const result: [number, number][] = [];
  for (const [first, last] of ranges.toSorted((one, other) => one[0] - other[0])) {
    const previous = result.at(-1);
    if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
    else result.push([first, last]);
  }
  return result;
}

function peersOf(peers: readonly NetworkPolicyPeer[], home: string | undefined, view: PolicyView): Party {
  if (peers.length === 0) return { ranges: [EVERY_ADDRESS], pods: view.pods };
  const blocks = peers.flatMap(({ ipBlock }) => (ipBlock ? blockRanges(ipBlock) : []));
  function isNamed({ metadata: { namespace = '', labels } }: Pod, peer: NetworkPolicyPeer): boolean {
    const { ipBlock, namespaceSelector, podSelector = {} } = peer;
    const inNamespace = namespaceSelector
      ? selects(namespaceSelector, view.namespaceLabels(namespace))
      : namespace === home;
    return !ipBlock && inNamespace && selects(podSelector, labels);
  }
  const pods = view.pods.filter(
    (pod) => covers(blocks, ownAddress(pod) ?? -1) || peers.some((peer) => isNamed(pod, peer)),
  );
  return { pods, ranges: [...blocks, ...partyOf(pods).ranges] };
}

function podsByPortNumber(pods: readonly Pod[], name: string, protocol: Protocol): Map<number, Pod[]> {
  const groups = new Map<number, Pod[]>();
  for (const pod of pods) {
    const ports = [...pod.spec.containers, ...(pod.spec.initContainers ?? [])].flatMap(
      (container) => container.ports ?? [],
    );
    const port = ports.find((each) => each.name === name && (each.protocol ?? 'TCP') === protocol)?.containerPort;
    if (port !== undefined) groups.set(port, [...(groups.get(port) ?? []), pod]);
  }
  return groups;
}

function allow(from: Party, to: Party, ports: readonly NetworkPolicyPort[] = []): Allowance[] {
  const [sources, destinations] = [merged(from.ranges), merged(to.ranges)];
  if (ports.length === 0) return [{ sources, destinations }];
  return ports.flatMap(({ protocol = 'TCP', port, endPort }): Allowance[] => {
    if (port === undefined) return [{ sources, destinations, service: { protocol, ports: EVERY_PORT } }];
    if (typeof port === 'number')
      return [{ sources, destinations, service: { protocol, ports: [port, endPort ?? port] } }];
    return [...podsByPortNumber(to.pods, port, protocol)].map(([number, pods]) => ({
      sources,
      destinations: merged(partyOf(pods).ranges),
      service: { protocol, ports: [number, number] },
    }));
  });
}

function isolationOf(direction: 'Ingress' | 'Egress', view: PolicyView): Isolation {
  const isolated = new Set<number>();
  const allowances = view.policies.flatMap(({ metadata: { namespace }, spec }) => {
    if (!spec.policyTypes?.includes(direction)) return [];
    const subjects = partyOf(
      view.pods.filter(
        ({ metadata }) => metadata.namespace === namespace && selects(spec.podSelector ?? {}, metadata.labels),
      ),
    );
    for (const address of addressesOf(subjects.pods)) isolated.add(address);
    return direction === 'Ingress'
      ? (spec.ingress ?? []).flatMap(({ from = [], ports }) => allow(peersOf(from, namespace, view), subjects, ports))
      : (spec.egress ?? []).flatMap(({ to = [], ports }) => allow(subjects, peersOf(to, namespace, view), ports));
  });
  return {
    isolated,
    allowances: allowances.filter(({ sources, destinations }) => sources.length > 0 && destinations.length > 0),
  };
}

export const compileFirewall = (view: PolicyView): Firewall => ({
  ingress: isolationOf('Ingress', view),
  egress: isolationOf('Egress', view),
});

export interface Connection {
  readonly source: number;
  readonly destination: number;
  readonly protocol: Protocol;
  readonly port: number;
}

/** Both ends must agree. A pod can always reach itself. */
export function permits({ ingress, egress }: Firewall, { source, destination, protocol, port }: Connection): boolean {
  const isCovered = ({ sources, destinations, service }: Allowance): boolean =>
    covers(sources, source) &&
    covers(destinations, destination) &&
    (!service || (service.protocol === protocol && covers([service.ports], port)));
  const agrees = ({ isolated, allowances }: Isolation, pod: number): boolean =>
    !isolated.has(pod) || allowances.some(isCovered);
  return source === destination || (agrees(egress, source) && agrees(ingress, destination));
}
