import { expect, test } from 'vitest';
import type { PodSpec } from '#api/types';
import { podWith } from '../pods/test-views.ts';
import { hostNameOf, hostsFileOf, parseResolvConf, resolverOf } from './names.ts';

const cluster = { clusterDns: ['10.96.0.10'], clusterDomain: 'cluster.local' };
const node = { servers: ['192.0.2.53'], searches: ['corp'], options: ['rotate'] };

test('resolv.conf reads the same with a byte order mark, CRLF, blank lines and comments', () => {
  expect(parseResolvConf('\uFEFFnameserver 192.0.2.53 # ours\r\n\r\n; old\r\nsearch\tcorp\r\noptions rotate')).toEqual(
    node,
  );
});

test.each<[Partial<PodSpec>, string[]]>([
  [{}, cluster.clusterDns],
  [{ hostNetwork: true }, node.servers],
  [{ hostNetwork: true, dnsPolicy: 'ClusterFirstWithHostNet' }, cluster.clusterDns],
  [{ dnsPolicy: 'Default' }, node.servers],
  [{ dnsPolicy: 'None', dnsConfig: { nameservers: ['192.0.2.9'] } }, ['192.0.2.9']],
])('%j asks %j', (spec, servers) => {
  expect(resolverOf(podWith(spec), cluster, node).servers).toEqual(servers);
});

test("a pod's dnsConfig adds to its policy, and replaces options of the same name", () => {
  const dnsConfig = { searches: ['extra', 'corp'], options: [{ name: 'ndots', value: '2' }, { name: 'edns0' }] };
  expect(resolverOf(podWith({ dnsConfig }), cluster, node)).toMatchObject({
    searches: ['shop.svc.cluster.local', 'svc.cluster.local', 'cluster.local', 'corp', 'extra'],
    options: ['ndots:2', 'edns0'],
  });
});

test('a long name is cut to a valid host name', () => {
  expect(hostNameOf(podWith({}, { metadata: { name: `${'a'.repeat(62)}-b` } }), cluster)).toBe('a'.repeat(62));
});

test("a pod on the host's network gets the node's hosts file and its own aliases, and other pods nothing of the node's", () => {
  const hostAliases = [{ ip: '192.0.2.7', hostnames: ['legacy'] }];
  const fileOf = (hostNetwork: boolean): string =>
    hostsFileOf(podWith({ hostNetwork, hostAliases }), '192.0.2.2', cluster, '192.0.2.1 gateway');
  expect(fileOf(true)).toMatch(/^#.*\(host network\)\.\n192\.0\.2\.1 gateway\n192\.0\.2\.7\tlegacy\n$/);
  expect(fileOf(false)).not.toContain('gateway');
});
