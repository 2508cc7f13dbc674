import { timelineSubject } from '#process/timeline/record';
import { SERVICE_NAMES } from '../../cluster/spec.ts';
import { type Recipe, timelineIdentity } from '../recipe.ts';
import { LAB_HOST, namesOf, type Site } from '../site.ts';

/** The supervisor makes the stream and records the faults, and `pinnace timeline` reads with its key. */
export const TIMELINE_KEEPER = timelineIdentity(LAB_HOST, 'supervisor');

function writers(site: Site): object[] {
  return site.hosts.flatMap(({ name, processes }) =>
    SERVICE_NAMES.filter((service) => processes.includes(service)).map((service) => ({
      user: `CN=${timelineIdentity(name, service).user}`,
      permissions: { publish: { allow: [timelineSubject(name, service)] }, subscribe: { deny: ['>'] } },
    })),
  );
}

/** The dashboard may read the stream, and cannot change it. It is let in from the start, as it may come at any time. */
const READER = {
  user: `CN=${timelineIdentity(LAB_HOST, 'dashboard').user}`,
  permissions: {
    publish: {
      allow: [timelineSubject(LAB_HOST, 'dashboard'), '$JS.API.INFO', '$JS.API.STREAM.INFO.*', '$JS.API.CONSUMER.>'],
    },
    subscribe: { allow: ['_INBOX.>'] },
  },
};

/** Nodes that join have names which are not known ahead, so they share one user. */
export const JOINED_WRITER = timelineIdentity('joined', 'node');
const JOINED = {
  user: `CN=${JOINED_WRITER.user}`,
  permissions: {
    publish: { allow: ['kubelet', 'kube-proxy'].map((service) => timelineSubject('*', service)) },
    subscribe: { deny: ['>'] },
  },
};

export const nats: Recipe = ({ host, site, files }) => {
  const { certFile, keyFile } = files.keyPair('nats', 'nats', {
    user: 'nats',
    usages: ['server'],
    names: namesOf(host),
  });
  const config = {
    listen: `${host.address}:${host.ports.nats}`,
    jetstream: { store_dir: files.path('nats') },
    // The timeout is in seconds. A process that is starting on a busy machine is slow to shake hands.
    tls: {
      ca_file: files.authority('nats'),
      cert_file: certFile,
      key_file: keyFile,
      verify_and_map: true,
      timeout: 10,
    },
    authorization: { timeout: 10, users: [{ user: `CN=${TIMELINE_KEEPER.user}` }, READER, JOINED, ...writers(site)] },
  };
  return { config: files.text('nats.conf', `${JSON.stringify(config, undefined, 2)}\n`) };
};
