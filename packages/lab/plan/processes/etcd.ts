import type { Recipe } from '../recipe.ts';
import { type Host, hostsRunning, namesOf } from '../site.ts';

/** A ConfigMap of the legal 1 MiB can be twice that as JSON, and a group of writes shares one request. */
const MAX_REQUEST_BYTES = 4 * 1024 * 1024;

/** etcd holds every write in memory until its next snapshot. At its own default, 100,000, that is gigabytes. */
const WRITES_PER_SNAPSHOT = 2000;

/** A lone member elects itself while the apiserver loads, and quicker ticks would only cost an idle lab more. */
const LONE_TIMING = { 'heartbeat-interval': 40, 'election-timeout': 200 };
/** Three must not take a busy moment for a dead leader. */
const QUORUM_TIMING = { 'heartbeat-interval': 50, 'election-timeout': 500 };

const peerUrl = ({ dialName, ports }: Host): string => `https://${dialName}:${ports.etcdPeer}`;

export const etcd: Recipe = ({ host, site, files }) => {
  const members = hostsRunning(site, 'etcd');
  const authority = files.authority('etcd');
  const { certFile, keyFile } = files.keyPair('etcd', 'etcd', {
    user: 'etcd',
    usages: ['server', 'client'],
    names: ['etcd', ...namesOf(host)],
  });
  return {
    name: host.name,
    'data-dir': files.path('etcd'),
    'listen-client-urls': `https://${host.address}:${host.ports.etcd}`,
    'advertise-client-urls': `https://${host.dialName}:${host.ports.etcd}`,
    'client-cert-auth': true,
    'trusted-ca-file': authority,
    'cert-file': certFile,
    'key-file': keyFile,
    'listen-peer-urls': `https://${host.address}:${host.ports.etcdPeer}`,
    'initial-advertise-peer-urls': peerUrl(host),
    'initial-cluster': members.map((member) => `${member.name}=${peerUrl(member)}`).join(','),
    'peer-client-cert-auth': true,
    'peer-trusted-ca-file': authority,
    'peer-cert-file': certFile,
    'peer-key-file': keyFile,
    ...(members.length === 1 ? LONE_TIMING : QUORUM_TIMING),
    // Without it, a member that comes back from a partition deposes a healthy leader.
    'pre-vote': true,
    'max-request-bytes': MAX_REQUEST_BYTES,
    'snapshot-count': WRITES_PER_SNAPSHOT,
    // A write is safe once it is in the log. The database file can follow in larger steps.
    'backend-batch-interval': '1s',
    logger: 'zap',
    'log-level': 'warn',
  };
};
