import { flag, type FlagValues } from '#process/flags';
import { DEFAULT_GRPC_PORT } from '#rpc/api-service';

export const apiserverFlags = {
  'bind-address': flag.string('0.0.0.0', 'The address to listen on'),
  'advertise-address': flag.optional('The address at which pods reach this apiserver'),
  'secure-port': flag.integer(6443, 'The port for REST, over TLS'),
  'grpc-port': flag.integer(DEFAULT_GRPC_PORT, "The port for Pinnace's own processes, over mutual TLS"),
  'tls-cert-file': flag.required('The serving certificate'),
  'tls-private-key-file': flag.required('The key of --tls-cert-file'),
  'client-ca-file': flag.required("The CA that signs users' and processes' certificates"),

  'etcd-servers': flag.list([], "The URLs of etcd's members"),
  'etcd-cafile': flag.required("The certificate of etcd's CA"),
  'etcd-certfile': flag.required("The apiserver's certificate for etcd"),
  'etcd-keyfile': flag.required('The key of --etcd-certfile'),
  'etcd-compaction-interval': flag.duration(
    '5m',
    "How often etcd's history is cut. A paged list lasts at least this long",
  ),
  'etcd-quota-bytes': flag.integer(2 ** 31, 'The size of etcd past which only deletes and Leases are written'),
  'encryption-key-file': flag.required('32 random bytes in base64, with which Secrets are encrypted in etcd'),
  'restored-at': flag.integer(0, 'When etcd was last restored from a snapshot, in seconds since 1970'),
  'event-ttl': flag.duration('1h', 'How long an Event is kept'),

  'kubelet-client-certificate': flag.optional('The certificate with which the apiserver calls kubelets'),
  'kubelet-client-key': flag.optional('The key of --kubelet-client-certificate'),
  'kubelet-certificate-authority': flag.optional("The CA that signs kubelets' serving certificates"),

  'proxy-client-cert-file': flag.optional('The certificate with which the apiserver calls the servers of APIServices'),
  'proxy-client-key-file': flag.optional('The key of --proxy-client-cert-file'),
  'requestheader-client-ca-file': flag.optional(
    'The CA of --proxy-client-cert-file, which those servers are told to trust',
  ),

  'service-cluster-ip-range': flag.string('10.96.0.0/16', 'Where cluster IPs come from'),
  'service-node-port-range': flag.string('30000-32767', 'Where node ports come from'),
  timing: flag.choice(['fast', 'upstream'], 'How long a pod stays on a lost node by default'),
};

export type Settings = FlagValues<typeof apiserverFlags>;
