import { expect, test } from 'vitest';
import type { Endpoint, Service } from '#api/types';
import { redirectRules } from '../kernel/redirects.ts';
import { makeService, makeSlice, network } from '../samples.ts';
import { routesOf } from './table.ts';

const web = (spec: Service['spec'] = {}, status?: Service['status']) =>
  makeService('web', { clusterIP: '10.96.0.5', ...spec }, status);
const pod = (address: string, more: Partial<Endpoint> = {}): Endpoint => ({ addresses: [address], ...more });
const backendsOf = (service: Service, ...slices: Parameters<typeof routesOf>[1]) =>
  routesOf(service, slices, network).map(({ backends }) => backends.map(({ key }) => key));
const draining = { conditions: { ready: false, serving: true, terminating: true } };

test.each<[string, Endpoint[], string[]]>([
  [
    'only ready endpoints serve',
    [pod('10.0.0.1'), pod('10.0.0.2', { conditions: { ready: false } }), pod('10.0.0.3', draining)],
    ['10.0.0.1:8080'],
  ],
  ['terminating endpoints serve when no other does', [pod('10.0.0.3', draining)], ['10.0.0.3:8080']],
  [
    'an endpoint that is listed twice has one turn',
    [pod('10.0.0.2'), pod('10.0.0.1'), pod('10.0.0.2')],
    ['10.0.0.1:8080', '10.0.0.2:8080'],
  ],
  ['text that is not an address is left out', [pod('10.0.0.1 }; flush ruleset')], []],
])('%s', (_, endpoints, expected) => {
  expect(backendsOf(web(), makeSlice('web', endpoints))).toEqual([expected]);
});

test('a named port has the number that each slice gives it', () => {
  const newer = makeSlice('web', [pod('10.0.0.2')], [{ name: 'http', protocol: 'TCP', port: 9090 }]);
  expect(backendsOf(web(), makeSlice('web', [pod('10.0.0.1')]), newer)).toEqual([['10.0.0.1:8080', '10.0.0.2:9090']]);
});

test('a Local external policy sends outsiders to this node, and pods everywhere', () => {
  const service = web({
    externalTrafficPolicy: 'Local',
    ports: [{ name: 'http', protocol: 'TCP', port: 80, nodePort: 30_080 }],
  });
  const slice = makeSlice('web', [pod('10.0.0.1', { nodeName: 'here' }), pod('10.0.0.2', { nodeName: 'there' })]);
  expect(backendsOf(service, slice)).toEqual([['10.0.0.1:8080', '10.0.0.2:8080'], ['10.0.0.1:8080']]);
  expect(routesOf(service, [slice], network).map(({ entrances }) => entrances)).toEqual([
    [
      { address: '10.96.0.5', port: 80 },
      { port: 30_080, sources: expect.arrayContaining([network.clusterCidr]) },
    ],
    [{ port: 30_080 }],
  ]);
});

test('source ranges that hold no IPv4 range admit nobody', () => {
  const service = web(
    { loadBalancerSourceRanges: ['fd00::/8'] },
    { loadBalancer: { ingress: [{ ip: '192.168.0.200' }] } },
  );
  expect(routesOf(service, [], network)[0]?.entrances[1]).toEqual({ address: '192.168.0.200', port: 80, sources: [] });
});

test('headless and ExternalName Services have no entrance', () => {
  const services = [web({ clusterIP: 'None' }), web({ type: 'ExternalName' })];
  expect(services.flatMap((service) => routesOf(service, [], network)).flatMap(({ entrances }) => entrances)).toEqual(
    [],
  );
});

test('nothing but addresses and numbers gets into the rules', () => {
  const rules = (key: string, address: string, port: unknown) => () =>
    redirectRules(
      [
        {
          key,
          protocol: 'TCP',
          affinitySeconds: 1,
          entrances: [{ address, port: port as number }],
          destinations: [{ address: '10.0.0.1', port: 1 }],
        },
      ],
      network,
    );
  expect(rules('x; flush ruleset', '10.96.0.5', 80)()).not.toContain('ruleset');
  expect(rules('x', '10.96.0.5; flush ruleset', 80)).toThrow('not an IPv4 address');
  expect(rules('x', '10.96.0.5', '80; flush ruleset')).toThrow('not a whole number');
});
