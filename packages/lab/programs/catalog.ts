import type { Program } from './program.ts';

/** What a lab runs besides Node. */
export const catalog = {
  etcd: {
    name: 'etcd',
    commands: ['etcd'],
    version: { args: ['--version'], oldest: '3.4' },
    source: { kind: 'apt', package: 'etcd-server', fromTrixie: true },
  },
  'nats-server': {
    name: 'nats-server',
    commands: ['nats-server'],
    version: { args: ['--version'], oldest: '2.9' },
    source: { kind: 'apt', package: 'nats-server', fromTrixie: true },
  },
  containerd: {
    name: 'containerd',
    commands: ['containerd', 'ctr', 'containerd-shim-runc-v2'],
    version: { args: ['--version'], oldest: '1.6' },
    source: { kind: 'apt', package: 'containerd', fromTrixie: true },
  },
  runc: { name: 'runc', commands: ['runc'], source: { kind: 'apt', package: 'runc' } },
  'cni-plugins': {
    name: 'cni-plugins',
    commands: ['host-local', 'bridge', 'ptp', 'loopback', 'portmap'],
    folders: ['/opt/cni/bin', '/usr/lib/cni', '/usr/libexec/cni'],
    source: { kind: 'apt', package: 'containernetworking-plugins' },
  },
  // The portmap plugin, which serves hostPort, calls it.
  iptables: {
    name: 'iptables',
    commands: ['iptables', 'ip6tables'],
    source: { kind: 'apt', package: 'iptables', files: { iptables: 'iptables-nft', ip6tables: 'ip6tables-nft' } },
  },
  nft: { name: 'nft', commands: ['nft'], source: { kind: 'apt', package: 'nftables' } },
  ip: { name: 'ip', commands: ['ip', 'bridge'], source: { kind: 'apt', package: 'iproute2' } },
  conntrack: { name: 'conntrack', commands: ['conntrack'], source: { kind: 'apt', package: 'conntrack' } },
  busybox: {
    name: 'busybox',
    commands: ['busybox'],
    isStatic: true,
    source: { kind: 'apt', package: 'busybox-static' },
  },
  catatonit: {
    name: 'catatonit',
    commands: ['catatonit'],
    isStatic: true,
    source: { kind: 'apt', package: 'catatonit' },
  },
  kubectl: {
    name: 'kubectl',
    commands: ['kubectl'],
    version: { args: ['version', '--client'], oldest: '1.34' },
    source: { kind: 'conda', packages: ['kubernetes-client=1.34.3'] },
  },
} as const satisfies Record<string, Program>;

export type ProgramName = keyof typeof catalog;

export const CONTROL_PLANE_PROGRAMS = ['etcd', 'nats-server'] as const satisfies ProgramName[];

/** What a node with real containers needs. */
export const NODE_PROGRAMS = [
  'containerd',
  'runc',
  'cni-plugins',
  'iptables',
  'nft',
  'ip',
  'conntrack',
] as const satisfies ProgramName[];
