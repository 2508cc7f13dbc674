import { sameJson } from '#api/equal';
import { Endpoints, Service } from '#api/kinds';
import { controlledBy, isDeleting } from '#api/meta';
import type { EndpointAddress, EndpointSubset } from '#api/types';
import { create, type Plan, update } from '#client/plan';
import type { Controller } from '../controller.ts';
import { unlessEmpty } from '../numbers.ts';
import { groupBy, sortBy } from '../ordering.ts';
import { type Backend, endpointLabels, planEachService, selectorOf } from './backends.ts';

/** One object cannot hold more. EndpointSlices have them all. */
const MAX_ADDRESSES = 1000;
const OVER_CAPACITY = 'endpoints.kubernetes.io/over-capacity';

const addressesOf = (backends: readonly Backend[]): EndpointAddress[] | undefined =>
  unlessEmpty(backends.map(({ ip, hostname, nodeName, targetRef }) => ({ ip, hostname, nodeName, targetRef })));

function toSubsets(backends: readonly Backend[]): EndpointSubset[] {
  return Array.from(groupBy(backends, ({ ports }) => JSON.stringify(ports)).values(), (alike) => ({
    addresses: addressesOf(alike.filter(({ ready }) => ready)),
    notReadyAddresses: addressesOf(alike.filter(({ ready }) => !ready)),
    ports: unlessEmpty(alike[0]?.ports),
  }));
}

export function planEndpoints(service: Service, backends: readonly Backend[], existing?: Endpoints): Plan<Service> {
  if (!selectorOf(service) || isDeleting(service)) return {};
  const listed = backends.filter(
    ({ ready, terminating, ports }) => (ready || !terminating) && (ports.length > 0 || !service.spec.ports?.length),
  );
  const kept = sortBy(listed, ({ ready, ip, targetRef }) => [!ready, ip, targetRef.name ?? '']).slice(0, MAX_ADDRESSES);
  const subsets = unlessEmpty(toSubsets(kept));
  const { [OVER_CAPACITY]: _, ...annotations } = existing?.metadata.annotations ?? {};
  const metadata = {
    labels: { ...endpointLabels(service), 'endpoints.kubernetes.io/managed-by': 'endpoint-controller' },
    annotations: kept.length < listed.length ? { ...annotations, [OVER_CAPACITY]: 'truncated' } : annotations,
    ownerReferences: [controlledBy(Service, service)],
  };
  const { namespace, name } = service.metadata;
  if (!existing) return { writes: [create(Endpoints, { metadata: { namespace, name, ...metadata }, subsets })] };
  const before = { ...existing, metadata: { annotations: {}, ...existing.metadata } };
  const wanted = { ...existing, metadata: { ...existing.metadata, ...metadata }, subsets };
  return sameJson(wanted, before) ? {} : { writes: [update(Endpoints, wanted)] };
}

export const endpointsController: Controller = {
  name: 'endpoints-controller',
  wire(context) {
    const endpoints = context.informers.of(Endpoints);
    return planEachService(context, (service, backends) =>
      planEndpoints(service, backends, endpoints.get(service.metadata)),
    ).watch(endpoints);
  },
};
