// Spreads endpoints over EndpointSlices. Every node is sent each slice that changes, so as few as possible do.
import { sameJson } from '#api/equal';
import { EndpointSlice } from '#api/kinds';
import { isDeleting, keyOf, lookUp } from '#api/meta';
import type { Endpoint, EndpointPort, OwnerReference } from '#api/types';
import { create, remove, type Report, update, type Write } from '#client/plan';
import { groupBy } from '../ordering.ts';

export const MAX_ENDPOINTS_PER_SLICE = 100;
const SERVICE_NAME = 'kubernetes.io/service-name';
const MANAGED_BY = 'endpointslice.kubernetes.io/managed-by';

export interface WantedEndpoint {
  readonly endpoint: Endpoint;
  readonly ports: readonly EndpointPort[];
}

export interface SliceFamily {
  readonly manager: string;
  readonly namespace: string | undefined;
  /** It has the Service's name. */
  readonly owner: OwnerReference;
  readonly labels: Readonly<Record<string, string>> | undefined;
  /** One empty slice tells "no endpoints" from "not looked at yet". */
  readonly keepsPlaceholder: boolean;
}

/** An index function: the key of the Service, for the slices of one manager. */
export const byServiceFor =
  (manager: string) =>
  ({ metadata: { namespace, labels } }: EndpointSlice): string[] =>
    lookUp(labels, MANAGED_BY) === manager ? [keyOf({ namespace, name: lookUp(labels, SERVICE_NAME) ?? '' })] : [];

type Shape = Pick<EndpointSlice, 'addressType' | 'ports'>;

/** The endpoints of one slice have their ports and the type of their addresses in common. */
const shapeOf = ({ endpoint, ports }: WantedEndpoint): Shape => ({
  addressType: endpoint.addresses[0]?.includes(':') ? 'IPv6' : 'IPv4',
  ports: ports.map(({ name = '', ...port }) => ({ name, ...port })),
});
const shapeKey = ({ addressType, ports = [] }: Shape): string =>
  JSON.stringify([
    addressType,
    ports.map(({ name = '', port, protocol, appProtocol }) => [name, port, protocol, appProtocol]),
  ]);
const identityOf = ({ addresses, targetRef }: Endpoint): string => `${addresses[0]}/${targetRef?.uid}`;

interface Filling {
  readonly slice?: EndpointSlice;
  readonly shape: Shape;
  readonly endpoints: Endpoint[];
}

/** Endpoints stay in the slices that they are in. New ones fill the gaps, and then new slices. */
function fill(shape: Shape, wanted: readonly Endpoint[], slices: readonly EndpointSlice[]): Filling[] {
  const unplaced = new Map(wanted.map((endpoint) => [identityOf(endpoint), endpoint]));
  const fillings: Filling[] = slices.map((slice) => {
    const endpoints = slice.endpoints.flatMap((listed) => {
      const endpoint = unplaced.get(identityOf(listed));
      unplaced.delete(identityOf(listed));
      return endpoint ?? [];
    });
    return { slice, shape, endpoints };
  });
  const rest = [...unplaced.values()];
  for (const { endpoints } of fillings) endpoints.push(...rest.splice(0, MAX_ENDPOINTS_PER_SLICE - endpoints.length));
  while (rest.length > 0) fillings.push({ shape, endpoints: rest.splice(0, MAX_ENDPOINTS_PER_SLICE) });
  return fillings.filter(({ endpoints }) => endpoints.length > 0);
}

const MAX_REPORTED_PODS = 20;

const readyPods = (endpoints: readonly Endpoint[]): string[] =>
  endpoints
    .filter(({ conditions }) => conditions?.ready)
    .map(({ targetRef, addresses }) => targetRef?.name ?? addresses.join());

function report(serviceKey: string, now: readonly Endpoint[], before: readonly Endpoint[] = []): Report {
  const [ready, wereReady] = [readyPods(now), new Set(readyPods(before))];
  const added = ready
    .filter((name) => !wereReady.has(name))
    .slice(0, MAX_REPORTED_PODS)
    .join(',');
  const message = `${ready.length} of a slice's ${now.length} endpoints are ready`;
  return { happening: { what: 'endpoints-changed', object: `Service/${serviceKey}`, message, details: { added } } };
}

export function planSlices(
  { manager, namespace, owner, labels, keepsPlaceholder }: SliceFamily,
  wanted: readonly WantedEndpoint[],
  existing: readonly EndpointSlice[],
): Write[] {
  const slices = existing.filter((slice) => !isDeleting(slice));
  const slicesByShape = groupBy(slices, shapeKey);
  const fillings = [...groupBy(wanted, (each) => shapeKey(shapeOf(each)))].flatMap(([key, alike]) => {
    const endpoints = alike.map(({ endpoint }) => endpoint);
    return alike[0] ? fill(shapeOf(alike[0]), endpoints, slicesByShape.get(key) ?? []) : [];
  });
  if (fillings.length === 0 && keepsPlaceholder) fillings.push({ shape: { addressType: 'IPv4' }, endpoints: [] });

  const spare = slices.filter((slice) => !fillings.some((filling) => filling.slice === slice));
  function takeSpare({ addressType }: Shape): EndpointSlice | undefined {
    const at = spare.findIndex((slice) => slice.addressType === addressType);
    return at < 0 ? undefined : spare.splice(at, 1)[0];
  }

  const serviceKey = keyOf({ namespace, name: owner.name });
  const common = { labels: { ...labels, [SERVICE_NAME]: owner.name, [MANAGED_BY]: manager }, ownerReferences: [owner] };
  const writes = fillings.flatMap(({ shape, endpoints, slice = takeSpare(shape) }) => {
    if (!slice) {
      const metadata = { namespace, generateName: `${owner.name}-`, ...common };
      return create(EndpointSlice, { metadata, ...shape, endpoints }, report(serviceKey, endpoints));
    }
    const metadata = { ...slice.metadata, ...common };
    const unchanged =
      shapeKey(slice) === shapeKey(shape) && sameJson([metadata, endpoints], [slice.metadata, slice.endpoints]);
    return unchanged
      ? []
      : update(
          EndpointSlice,
          { ...slice, metadata, ports: shape.ports, endpoints },
          report(serviceKey, endpoints, slice.endpoints),
        );
  });
  return [...writes, ...spare.map((slice) => remove(EndpointSlice, slice))];
}
