import { Endpoints, EndpointSlice, Service } from '#api/kinds';
import { controlledBy, isDeleting, keyOf, lookUp } from '#api/meta';
import type { EndpointAddress, EndpointSubset } from '#api/types';
import type { Plan } from '#client/plan';
import { type Controller, planEach } from '../controller.ts';
import { selectorOf } from './backends.ts';
import { byServiceFor, planSlices, type WantedEndpoint } from './slices.ts';

const MANAGER = 'endpointslicemirroring-controller.k8s.io';
const byService = byServiceFor(MANAGER);

function mirror({ addresses = [], notReadyAddresses = [], ports = [] }: EndpointSubset): WantedEndpoint[] {
  const convert = ({ ip, ...rest }: EndpointAddress, ready: boolean): WantedEndpoint => ({
    endpoint: { addresses: [ip], conditions: { ready }, ...rest },
    ports,
  });
  return [...notReadyAddresses.map((each) => convert(each, false)), ...addresses.map((each) => convert(each, true))];
}

export function planMirror(
  endpoints: Endpoints,
  service: Service | undefined,
  slices: readonly EndpointSlice[],
): Plan<Endpoints> {
  if (isDeleting(endpoints)) return {};
  const { namespace, labels } = endpoints.metadata;
  const isHandWritten = service && !selectorOf(service) && service.spec.type !== 'ExternalName';
  const mirrored = isHandWritten && lookUp(labels, 'endpointslice.kubernetes.io/skip-mirror') !== 'true';
  const family = {
    manager: MANAGER,
    namespace,
    labels,
    owner: controlledBy(Endpoints, endpoints),
    keepsPlaceholder: false,
  };
  return { writes: planSlices(family, mirrored ? (endpoints.subsets ?? []).flatMap(mirror) : [], slices) };
}

/** Proxies read only EndpointSlices, so Endpoints that people write by hand are copied into some. */
export const mirroringController: Controller = {
  name: 'endpointslice-mirroring-controller',
  wire(context) {
    const [services, slices] = [context.informers.of(Service), context.informers.of(EndpointSlice)];
    return planEach(context, Endpoints, (endpoints) =>
      planMirror(endpoints, services.get(endpoints.metadata), slices.index(byService)(keyOf(endpoints.metadata))),
    )
      .watch(services)
      .watch(slices, byService);
  },
};
