// What a pod is called, and how it finds others: its host name, /etc/hosts and resolv.conf.
import type { Pod } from '#api/types';
import type { NodeSettings } from '../context.ts';
import type { Resolver } from '../machine/machine.ts';

const MAX_HOST_NAME_LENGTH = 63;
/** The C library reads no more. */
const MAX_NAMESERVERS = 3;

type Cluster = Pick<NodeSettings, 'clusterDns' | 'clusterDomain'>;

const shortName = ({ metadata, spec }: Pod): string =>
  (spec.hostname || metadata.name).slice(0, MAX_HOST_NAME_LENGTH).replace(/[-.]+$/, '');

function qualifiedName(pod: Pod, { clusterDomain }: Cluster): string | undefined {
  const { subdomain } = pod.spec;
  return subdomain ? `${shortName(pod)}.${subdomain}.${pod.metadata.namespace}.svc.${clusterDomain}` : undefined;
}

export const hostNameOf = (pod: Pod, cluster: Cluster): string =>
  (pod.spec.setHostnameAsFQDN && qualifiedName(pod, cluster)) || shortName(pod);

/** A pod on the host's network knows the names that its node knows. */
export function hostsFileOf(pod: Pod, podIP: string, cluster: Cluster, nodeHostsFile: string): string {
  const lines = (entries: string[][]): string => entries.map((entry) => `${entry.join('\t')}\n`).join('');
  const aliases = lines((pod.spec.hostAliases ?? []).map(({ ip, hostnames = [] }) => [ip, ...hostnames]));
  if (pod.spec.hostNetwork)
    return `# Kubernetes-managed hosts file (host network).\n${nodeHostsFile.trim()}\n${aliases}`;
  const own = lines([
    ['127.0.0.1', 'localhost'],
    ['::1', 'localhost ip6-localhost ip6-loopback'],
    [podIP, qualifiedName(pod, cluster) ?? [], shortName(pod)].flat(),
  ]);
  return `# Kubernetes-managed hosts file.\n${own}${aliases}`;
}

export function parseResolvConf(text: string): Resolver {
  const lines = text.split('\n').map((line) =>
    line
      .replace(/[#;].*/, '')
      .trim()
      .split(/\s+/),
  );
  const valuesOf = (keyword: string): string[][] =>
    lines.filter(([word]) => word === keyword).map((line) => line.slice(1));
  return {
    servers: valuesOf('nameserver').flat(),
    searches: (valuesOf('search').at(-1) ?? []).filter((domain) => domain !== '.'),
    options: valuesOf('options').flat(),
  };
}

function resolverByPolicy({ metadata, spec }: Pod, { clusterDns, clusterDomain }: Cluster, node: Resolver): Resolver {
  const { dnsPolicy = 'ClusterFirst', hostNetwork } = spec;
  if (dnsPolicy === 'None') return { servers: [], searches: [], options: [] };
  if (dnsPolicy === 'Default' || (dnsPolicy === 'ClusterFirst' && hostNetwork) || clusterDns.length === 0) return node;
  const searches = [`${metadata.namespace}.svc.${clusterDomain}`, `svc.${clusterDomain}`, clusterDomain];
  return { servers: clusterDns, searches: [...searches, ...node.searches], options: ['ndots:5'] };
}

export function resolverOf(pod: Pod, cluster: Cluster, node: Resolver): Resolver {
  const base = resolverByPolicy(pod, cluster, node);
  const { nameservers = [], searches = [], options = [] } = pod.spec.dnsConfig ?? {};
  const allOptions = [...base.options, ...options.map(({ name, value }) => (value ? `${name}:${value}` : `${name}`))];
  return {
    servers: [...new Set([...base.servers, ...nameservers])].slice(0, MAX_NAMESERVERS),
    searches: [...new Set([...base.searches, ...searches])],
    options: [...new Map(allOptions.map((option) => [option.split(':')[0], option])).values()],
  };
}
