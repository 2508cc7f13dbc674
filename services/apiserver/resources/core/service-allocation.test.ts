import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { ServiceSpec } from '#api/types';
import { addressPool, allocate, type Allocator, portPool, serviceClaims } from './service-allocation.ts';

const allocator = (claimed: Set<string>, random = 0): Allocator => ({
  addresses: addressPool('10.96.0.0/27'),
  nodePorts: portPool('30000-30039'),
  isClaimed: (name) => claimed.has(name),
  random: () => random,
});

const randoms = fc.array(fc.double({ min: 0, max: 1, maxExcluded: true, noNaN: true }), {
  minLength: 28,
  maxLength: 28,
});

test('every address is given once, the upper band first, and never those of the apiserver and DNS', () => {
  fc.assert(
    fc.property(randoms, (draws) => {
      const claimed = new Set<string>();
      const hosts = draws.map((random) => {
        const spec: ServiceSpec = { type: 'NodePort', ports: [{ port: 80 }] };
        expect(allocate(spec, undefined, allocator(claimed, random))).toEqual([]);
        for (const claim of serviceClaims(spec)) claimed.add(claim);
        return Number(spec.clusterIP?.split('.')[3]);
      });
      expect(claimed.size).toBe(2 * draws.length);
      expect(hosts.slice(0, 14).every((host) => host > 16)).toBe(true);
      expect(hosts.filter((host) => host <= 1 || host === 10 || host >= 31)).toEqual([]);
      expect(() => allocate({ type: 'ClusterIP' }, undefined, allocator(claimed))).toThrow('range is full');
    }),
  );
});

test('a drawn node port is never one that a later port asks for', () => {
  const spec: ServiceSpec = { type: 'NodePort', ports: [{ port: 80 }, { port: 81, nodePort: 30_016 }] };
  allocate(spec, undefined, allocator(new Set()));
  expect(spec.ports?.map(({ nodePort }) => nodePort)).toEqual([30_017, 30_016]);
});

test('what a Service holds is free to itself and to no other', () => {
  const spec: ServiceSpec = { type: 'NodePort', clusterIP: '10.96.0.10', ports: [{ port: 80, nodePort: 30_001 }] };
  const claimed = new Set(serviceClaims(spec));
  expect(allocate(structuredClone(spec), spec, allocator(claimed))).toEqual([]);
  expect(allocate(spec, undefined, allocator(claimed))).toMatchObject([{ path: 'spec.clusterIPs' }]);
  expect(allocate({ ...spec, clusterIP: undefined }, undefined, allocator(claimed))).toMatchObject([
    { path: 'spec.ports[0].nodePort' },
  ]);
});
