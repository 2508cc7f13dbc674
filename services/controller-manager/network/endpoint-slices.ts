import { EndpointSlice, Node, Service } from '#api/kinds';
import { controlledBy, isDeleting, keyOf, lookUp } from '#api/meta';
import type { Endpoint } from '#api/types';
import type { Plan } from '#client/plan';
import type { Controller } from '../controller.ts';
import { type Backend, endpointLabels, planEachService, selectorOf } from './backends.ts';
import { byServiceFor, planSlices } from './slices.ts';

const MANAGER = 'endpointslice-controller.k8s.io';
const byService = byServiceFor(MANAGER);

const zoneOf = (node: Node | undefined): string | undefined =>
  lookUp(node?.metadata.labels, 'topology.kubernetes.io/zone');

function toEndpoint({ spec }: Service, backend: Backend, zone: string | undefined): Endpoint {
  const { ip, hostname, nodeName, targetRef, ready, serving, terminating } = backend;
  const forZones = ready && zone && spec.trafficDistribution ? [{ name: zone }] : undefined;
  const forNodes =
    ready && nodeName && spec.trafficDistribution === 'PreferSameNode' ? [{ name: nodeName }] : undefined;
  const hints = (forZones ?? forNodes) && { forZones, forNodes };
  return { addresses: [ip], conditions: { ready, serving, terminating }, hostname, nodeName, targetRef, zone, hints };
}

export interface ServiceView {
  readonly service: Service;
  readonly backends: readonly Backend[];
  readonly slices: readonly EndpointSlice[];
  readonly nodeNamed: (name: string) => Node | undefined;
}

export function planEndpointSlices({ service, backends, slices, nodeNamed }: ServiceView): Plan<Service> {
  if (isDeleting(service)) return {};
  const family = {
    manager: MANAGER,
    namespace: service.metadata.namespace,
    owner: controlledBy(Service, service),
    labels: endpointLabels(service),
    keepsPlaceholder: selectorOf(service) !== undefined,
  };
  const wanted = backends.map((backend) => ({
    endpoint: toEndpoint(service, backend, zoneOf(nodeNamed(backend.nodeName ?? ''))),
    ports: backend.ports,
  }));
  return { writes: planSlices(family, wanted, slices) };
}

export const endpointSliceController: Controller = {
  name: 'endpointslice-controller',
  wire(context) {
    const { informers } = context;
    const [services, nodes, slices] = [informers.of(Service), informers.of(Node), informers.of(EndpointSlice)];
    const nodeNamed = (name: string): Node | undefined => nodes.get(name);
    const runner = planEachService(context, (service, backends) =>
      planEndpointSlices({ service, backends, nodeNamed, slices: slices.index(byService)(keyOf(service.metadata)) }),
    ).watch(slices, byService);
    nodes.onChange((now, before) => {
      if (zoneOf(now) !== zoneOf(before)) for (const { metadata } of services.list()) runner.mark(keyOf(metadata));
    });
    return runner;
  },
};
