import { keyOf, lookUp } from '#api/meta';
import type { Endpoint, EndpointSlice, Service } from '#api/types';
import { totalOf, type TrafficCount } from '#process/timeline/traffic';
import type { Objects } from '../sources/objects.ts';
import type { BackendView, ServiceView, Some } from '../view.ts';
import { compareText, firstOf, type Search } from './search.ts';

const MAX_SERVICES = 12;
const MAX_BACKENDS = 12;

function byService({ metadata: { namespace, labels } }: EndpointSlice): string[] {
  const name = lookUp(labels, 'kubernetes.io/service-name');
  return name ? [keyOf({ namespace, name })] : [];
}

/** A backend that has just left the Service stays in the list for as long as it has traffic. */
export function backendsOf(endpoints: readonly Endpoint[], rates: readonly TrafficCount[]): Some<BackendView> {
  const byAddress = new Map(endpoints.map((endpoint) => [endpoint.addresses[0] ?? '', endpoint]));
  const busy = new Set(rates.map(({ address }) => address).filter(Boolean));
  const all = [...new Set([...byAddress.keys(), ...busy])].sort();
  const { items, total } = firstOf(
    all.length > MAX_BACKENDS ? [...new Set([...[...busy].sort(), ...all])] : all,
    MAX_BACKENDS,
  );
  const backends = items.map((address) => {
    const endpoint = byAddress.get(address);
    const own = rates.filter((rate) => rate.address === address);
    const { kind, namespace, name } = endpoint?.targetRef ?? {};
    return {
      address,
      pod: kind === 'Pod' && name ? keyOf({ namespace, name }) : undefined,
      node: endpoint?.nodeName,
      isReady: endpoint !== undefined && (endpoint.conditions?.ready ?? true),
      servedPerSecond: totalOf(own, 'served'),
      missedPerSecond: totalOf(own, 'missed'),
    };
  });
  return { items: backends, total };
}

function describePorts({ spec }: Service): string {
  const ports = (spec.ports ?? []).map(({ port, nodePort }) => (nodePort ? `${port}:${nodePort}` : port));
  return `${spec.externalName ?? spec.clusterIP ?? ''} ${ports.join(', ')}`;
}

/** Those with traffic come first. */
export function servicesView(
  { services, slices }: Objects,
  ratesOf: (object: string) => TrafficCount[],
  search: Search,
): Some<ServiceView> {
  const found = services
    .list()
    .map((service) => ({ service, key: keyOf(service.metadata) }))
    .filter(({ key }) => search(`Service/${key}`))
    .map((each) => ({ ...each, rates: ratesOf(`Service/${each.key}`) }))
    .sort(
      (one, other) => Math.sign(other.rates.length) - Math.sign(one.rates.length) || compareText(one.key, other.key),
    );
  const items = found.slice(0, MAX_SERVICES).map(({ service, key, rates }) => ({
    key,
    ports: describePorts(service),
    nodePort: service.spec.ports?.find(({ nodePort }) => nodePort)?.nodePort,
    servedPerSecond: totalOf(rates, 'served'),
    backends: backendsOf(
      slices
        .index(byService)(key)
        .flatMap(({ endpoints }) => endpoints ?? []),
      rates,
    ),
  }));
  return { items, total: found.length };
}
