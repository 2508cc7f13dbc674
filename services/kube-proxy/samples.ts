// For tests: small objects of the kinds that the proxy reads.
import type { Endpoint, EndpointSlice, ObjectMeta, Service, StoredMeta } from '#api/types';
import type { NodeNetwork } from './node-network.ts';
import type { Route } from './services/table.ts';

export const network: NodeNetwork = {
  nodeName: 'here',
  nodeAddress: '192.168.0.1',
  dnsAddress: '10.96.0.10',
  clusterCidr: { first: 0x0af40000, prefixLength: 16, size: 65_536 },
  serviceCidr: { first: 0x0a600000, prefixLength: 16, size: 65_536 },
};

export const metadataOf = (name: string, more: ObjectMeta = {}): StoredMeta => ({
  namespace: 'default',
  name,
  uid: name,
  resourceVersion: '1',
  creationTimestamp: '2025-01-01T00:00:00Z',
  ...more,
});

export const makeService = (name: string, spec: Service['spec'], status: Service['status'] = {}): Service => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: metadataOf(name),
  spec: { ports: [{ name: 'http', protocol: 'TCP', port: 80 }], ...spec },
  status,
});

export const makeSlice = (service: string, endpoints: Endpoint[], ports?: EndpointSlice['ports']): EndpointSlice => ({
  apiVersion: 'discovery.k8s.io/v1',
  kind: 'EndpointSlice',
  metadata: metadataOf(`${service}-1`, { labels: { 'kubernetes.io/service-name': service } }),
  addressType: 'IPv4',
  endpoints,
  ports: ports ?? [{ name: 'http', protocol: 'TCP', port: 8080 }],
});

/** A route to these ports of the loopback address. */
export const loopbackRoute = (ports: readonly number[], more: Partial<Route> = {}): Route => ({
  key: 'default/web:http/TCP/Cluster',
  service: 'default/web',
  protocol: 'TCP',
  entrances: [],
  backends: ports.map((port) => ({ key: `127.0.0.1:${port}`, address: '127.0.0.1', port })),
  affinitySeconds: undefined,
  ...more,
});
