import { expect, test } from 'vitest';
import { parseIpv4 } from '#api/ipv4';
import type { NetworkPolicy, Pod } from '#api/types';
import { metadataOf } from '../samples.ts';
import { compileFirewall, permits } from './compile.ts';

const addresses = {
  db: '10.244.0.2',
  web: '10.244.0.3',
  spy: '10.244.0.4',
  'ops/web': '10.244.0.5',
  outsider: '192.0.2.7',
  banned: '192.0.2.200',
};
type Name = keyof typeof addresses;

const pod = (key: Name, namespace: string, app: string, containerPort: number): Pod => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: metadataOf(app, { namespace, labels: { app } }),
  spec: { containers: [{ name: 'main', ports: [{ name: 'main', containerPort }] }] },
  status: { podIP: addresses[key] },
});
const pods = [
  pod('db', 'default', 'db', 5432),
  pod('web', 'default', 'web', 80),
  pod('spy', 'default', 'spy', 81),
  pod('ops/web', 'ops', 'web', 80),
];
const app = (name: string) => ({ matchLabels: { app: name } });
const intoDb = (...ingress: NonNullable<NetworkPolicy['spec']['ingress']>): NetworkPolicy['spec'] => ({
  podSelector: app('db'),
  policyTypes: ['Ingress'],
  ingress,
});
const outOfWeb = (...egress: NonNullable<NetworkPolicy['spec']['egress']>): NetworkPolicy['spec'] => ({
  podSelector: app('web'),
  policyTypes: ['Egress'],
  egress,
});

test.each<[string, NetworkPolicy['spec'][], allowed: string[], denied: string[]]>([
  [
    'a policy without rules isolates its pods, in its direction only',
    [intoDb()],
    ['db web 80', 'db db 80', 'spy web 80'],
    ['web db 80', 'outsider db 80'],
  ],
  ['an empty rule allows all', [intoDb({})], ['spy db 1', 'outsider db 1 UDP'], []],
  [
    'a pod selector stays in its namespace',
    [intoDb({ from: [{ podSelector: app('web') }] })],
    ['web db 1'],
    ['spy db 1', 'ops/web db 1'],
  ],
  [
    'both selectors of one peer must hold',
    [intoDb({ from: [{ namespaceSelector: { matchLabels: { name: 'ops' } }, podSelector: app('web') }] })],
    ['ops/web db 1'],
    ['web db 1'],
  ],
  [
    'a block leaves out its exceptions',
    [intoDb({ from: [{ ipBlock: { cidr: '192.0.2.0/24', except: ['192.0.2.128/25'] } }] })],
    ['outsider db 1'],
    ['banned db 1', 'web db 1'],
  ],
  ['an IPv6 block allows nobody', [intoDb({ from: [{ ipBlock: { cidr: '::/0' } }] })], [], ['outsider db 1']],
  [
    'ports have ranges and protocols',
    [intoDb({ ports: [{ port: 10, endPort: 20 }, { protocol: 'UDP' }] })],
    ['web db 10', 'web db 20', 'web db 99 UDP'],
    ['web db 21'],
  ],
  [
    "a named port is the destination's",
    [outOfWeb({ ports: [{ port: 'main' }] })],
    ['web db 5432', 'web spy 81'],
    ['web db 81', 'web outsider 80'],
  ],
  [
    'policies add up',
    [intoDb({ ports: [{ port: 1 }] }), intoDb({ ports: [{ port: 2 }] })],
    ['web db 1', 'web db 2'],
    ['web db 3'],
  ],
  [
    'both ends must agree',
    [intoDb({}), outOfWeb({ to: [{ podSelector: app('spy') }] })],
    ['web spy 1', 'spy db 1'],
    ['web db 1'],
  ],
])('%s', (_, specs, allowed, denied) => {
  const policies = specs.map((spec) => ({
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: metadataOf('policy'),
    spec,
  }));
  const firewall = compileFirewall({ policies, pods, namespaceLabels: (name) => ({ name }) });
  const passes = (connection: string) => {
    const [from, to, port, protocol = 'TCP'] = connection.split(' ') as [Name, Name, string, 'TCP' | 'UDP' | undefined];
    return permits(firewall, {
      source: parseIpv4(addresses[from])!,
      destination: parseIpv4(addresses[to])!,
      port: Number(port),
      protocol,
    });
  };
  expect([...allowed, ...denied].filter(passes)).toEqual(allowed);
});
