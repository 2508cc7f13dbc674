import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatIpv4, parseCidr } from '#api/ipv4';
import { type Endpoints, type EndpointSlice, type Pod, Service } from '#api/kinds';
import type { ServiceSpec } from '#api/types';
import { aPod, applied, DELETED, type PodState, stored } from '../fixtures.ts';
import { range } from '../numbers.ts';
import { backendsOf } from './backends.ts';
import { planEndpointSlices } from './endpoint-slices.ts';
import { planEndpoints } from './endpoints.ts';
import { assignAddresses } from './load-balancers.ts';
import { MAX_ENDPOINTS_PER_SLICE } from './slices.ts';

const serviceWith = (spec: ServiceSpec = {}) =>
  stored(Service, { spec: { selector: { app: 'web' }, ports: [{ port: 80, targetPort: 'http' }], ...spec } });
const service = serviceWith();

function backend(id: number, state: PodState = 'ready', metadata = {}): Pod {
  const containers = [{ name: 'main', ports: [{ name: 'http', containerPort: id % 50 === 49 ? 9090 : 8080 }] }];
  const pod = aPod(state, { name: `web-${id}`, uid: `pod-${id}`, ...metadata }, { containers });
  return { ...pod, status: { ...pod.status, podIP: formatIpv4(0x0a000000 + id) } };
}

const sliceWrites = (pods: Pod[], slices: EndpointSlice[]) =>
  planEndpointSlices({ service, backends: backendsOf(service, pods), slices, nodeNamed: () => undefined }).writes!;

test('after each plan the slices list every pod once, under its own port, and the next plan is empty', () => {
  const span = fc
    .tuple(fc.nat(200), fc.nat(300))
    .map(([first, length]) => range(length).map((at) => backend(first + at)));
  fc.assert(
    fc.property(fc.array(span, { maxLength: 4 }), (history) => {
      let slices: EndpointSlice[] = [];
      for (const pods of history) {
        slices = sliceWrites(pods, slices).reduce(applied, slices);
        const listed = slices.flatMap(({ endpoints, ports }) =>
          endpoints.map(({ addresses }) => `${addresses[0]}:${ports![0]!.port}`),
        );
        expect(listed.sort()).toEqual(
          pods.map(({ status, spec }) => `${status.podIP}:${spec.containers[0]!.ports![0]!.containerPort}`).sort(),
        );
        expect(Math.max(...slices.map(({ endpoints }) => endpoints.length))).toBeLessThanOrEqual(
          MAX_ENDPOINTS_PER_SLICE,
        );
        expect(sliceWrites(pods, slices)).toEqual([]);
      }
    }),
    { numRuns: 25 },
  );
});

test('a change to one pod of many rewrites one slice', () => {
  const pods = range(350).map((id) => backend(id));
  const slices = sliceWrites(pods, []).reduce(applied<EndpointSlice>, []);
  expect(sliceWrites(pods.with(7, backend(7, 'unready')), slices)).toHaveLength(1);
  expect(sliceWrites(pods.slice(1), slices)).toHaveLength(1);
});

test('a pod that is stopping serves but is not ready, unless the Service publishes all addresses', () => {
  const pods = [backend(1, 'ready', DELETED), backend(2, 'succeeded'), aPod('pending')];
  expect(backendsOf(service, pods)).toMatchObject([{ ready: false, serving: true, terminating: true }]);
  expect(backendsOf(serviceWith({ publishNotReadyAddresses: true }), pods)).toMatchObject([{ ready: true }]);
});

test('Endpoints that cannot hold all pods keep the ready ones and say so', () => {
  const backends = backendsOf(
    service,
    range(1010).map((id) => backend(id, id < 10 ? 'unready' : 'ready')),
  );
  const [endpoints] = planEndpoints(service, backends).writes!.reduce(applied<Endpoints>, []);
  expect(endpoints!.subsets!.flatMap(({ addresses }) => addresses)).toHaveLength(1000);
  expect(endpoints!.metadata.annotations).toEqual({ 'endpoints.kubernetes.io/over-capacity': 'truncated' });
  expect(planEndpoints(service, backends, endpoints)).toEqual({});
});

test('no two load balancers get one address, and each keeps what it was given', () => {
  const address = fc.option(
    fc.nat(9).map((last) => `192.0.2.${last}`),
    { nil: undefined, freq: 2 },
  );
  const having = (each: Service, ip?: string) => ({ ...each, status: { loadBalancer: { ingress: [{ ip }] } } });
  const cidr = parseCidr('192.0.2.0/29')!;
  fc.assert(
    fc.property(fc.array(fc.tuple(address, address)), (wishes) => {
      const services = wishes.map(([loadBalancerIP, held]) => having(serviceWith({ loadBalancerIP }), held));
      const assigned = assignAddresses(cidr, services);
      expect(new Set(assigned.values()).size).toBe(assigned.size);
      const later = services.map((each) => having(each, assigned.get(each)));
      expect(later.map((each) => assignAddresses(cidr, later).get(each))).toEqual(
        services.map((each) => assigned.get(each)),
      );
    }),
  );
});
