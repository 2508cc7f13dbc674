import { type Cidr, parseCidr, parseIpv4 } from '#api/ipv4';
import { clientFlags, connect } from '#client/connect';
import { UserError } from '#process/errors';
import { readTextFile } from '#process/files';
import { flag } from '#process/flags';
import { runProcess } from '#process/run';
import { forwardTo, nameserversIn } from './dns/forward.ts';
import { startKubeProxy } from './kube-proxy.ts';
import { PROXY_MODES } from './services/proxy.ts';

function checkedAddress(name: string, text: string): string {
  if (parseIpv4(text) === undefined) throw new UserError(`--${name}: expected an IPv4 address, got "${text}"`);
  return text;
}

function checkedCidr(name: string, text: string): Cidr {
  const cidr = parseCidr(text);
  if (!cidr) throw new UserError(`--${name}: expected an IPv4 range such as 10.0.0.0/16, got "${text}"`);
  return cidr;
}

runProcess({
  name: 'kube-proxy',
  summary: "Runs a node's network: routes between pods, Services, DNS, Ingress and NetworkPolicy.",
  flags: {
    ...clientFlags,
    'hostname-override': flag.optional("This node's name, if not the host's"),
    'node-ip': flag.required('The address at which other nodes reach this one'),
    'cluster-cidr': flag.string('10.244.0.0/16', "The range of all pods' addresses"),
    'service-cluster-ip-range': flag.string('10.96.0.0/16', 'The range of cluster IPs'),
    'proxy-mode': flag.choice(PROXY_MODES, "What carries Services' traffic"),
    'half-close-timeout': flag.duration('30s', 'How long a connection may be silent after one side has closed it'),
    'state-dir': flag.string(
      '/run/kube-proxy',
      'Keeps what the apiserver last said, for a restart. A boot must empty it',
    ),
    'cluster-dns': flag.string('10.96.0.10', 'The address at which pods find DNS'),
    'cluster-domain': flag.string('cluster.local', "The domain of the cluster's names"),
    'resolv-conf': flag.string('/etc/resolv.conf', 'Names the servers for all other domains. Empty for none'),
  },
  start(flags, context) {
    const dnsAddress = checkedAddress('cluster-dns', flags['cluster-dns']);
    const resolvConf = flags['resolv-conf'] && readTextFile(flags['resolv-conf']);
    return startKubeProxy({
      ...context,
      client: connect(flags, context.clock, context.reloads),
      mode: flags['proxy-mode'],
      halfCloseTimeoutMs: flags['half-close-timeout'],
      stateFolder: flags['state-dir'],
      network: {
        nodeName: flags['hostname-override'] ?? context.host,
        nodeAddress: checkedAddress('node-ip', flags['node-ip']),
        clusterCidr: checkedCidr('cluster-cidr', flags['cluster-cidr']),
        serviceCidr: checkedCidr('service-cluster-ip-range', flags['service-cluster-ip-range']),
        dnsAddress,
      },
      dns: {
        domain: flags['cluster-domain'].toLowerCase(),
        forward: forwardTo(nameserversIn(resolvConf, dnsAddress)),
      },
    });
  },
});
