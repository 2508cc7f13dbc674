import { type Cidr, parseCidr } from '#api/ipv4';
import { clientFlags } from '#client/connect';
import { leaderElectionFlags } from '#client/leader-election';
import { UserError } from '#process/errors';
import { type Flag, flag, type FlagValues } from '#process/flags';

function parseRange(text: string): Cidr {
  const range = parseCidr(text);
  if (!range) throw new Error(`expected an IPv4 range such as 10.244.0.0/16, got "${text}"`);
  return range;
}

/** A flag whose text is then read by `parse`. */
const refined = <From, To>(base: Flag<From>, parse: (value: From) => To): Flag<To> => ({
  ...base,
  read: (texts) => parse(base.read(texts)),
});

export const flags = {
  ...clientFlags,
  ...leaderElectionFlags,
  controllers: flag.list(['*'], 'The controllers to run: * for all, NAME for one, -NAME for all but that one'),
  timing: flag.choice(['fast', 'upstream'], 'How soon failures are acted on'),
  'cluster-cidr': refined(flag.string('10.244.0.0/16', "The range that nodes' pod ranges come from"), parseRange),
  'node-cidr-mask-size': flag.integer(24, "The prefix length of each node's pod range"),
  'node-monitor-grace-period': flag.duration('50s', 'How long a node that has no Lease may be silent'),
  'load-balancer-range': refined(
    flag.optional("The range that load balancers' addresses come from. Without it they get the nodes' addresses"),
    (text) => (text === undefined ? undefined : parseRange(text)),
  ),
  'root-ca-file': flag.required("The CA of the apiserver's certificate, which is published to every namespace"),
  'terminated-pod-gc-threshold': flag.integer(12_500, 'How many finished pods are kept. 0 keeps them all'),
  'job-backoff': flag.duration('10s', "The wait after a Job's first failed pod. It doubles with each further one"),
  'horizontal-pod-autoscaler-sync-period': flag.duration('5s', 'How often autoscalers read usage'),
  'horizontal-pod-autoscaler-downscale-stabilization': flag.duration(
    '5m',
    'How long usage must stay low to scale down',
  ),
  'auto-token-secrets': flag.boolean(false, 'Give every service account a token Secret, as clusters before 1.24 did'),
  'cluster-signing-cert-file': flag.optional(
    'The CA that signs approved certificate requests. Without it none is signed',
  ),
  'cluster-signing-key-file': flag.optional('The P-256 key of --cluster-signing-cert-file'),
  'cluster-signing-duration': flag.duration('8760h', 'The longest life of a signed certificate'),
  'volume-helper-image': flag.string(
    'pinnace.local/hello:1',
    "An image with rm, which deletes a released volume's data",
  ),
  'local-volume-dir': flag.string('/var/lib/pinnace/volumes', 'Where each node keeps volumes of the class "local"'),
  'shared-volume-dir': flag.optional('A folder that all nodes share. With it there is a class "shared"'),
};

export type Flags = FlagValues<typeof flags>;

/** A pod range needs room for a gateway and a pod. */
const MAX_NODE_MASK_SIZE = 30;

export function checkPodRanges({ 'cluster-cidr': { prefixLength }, 'node-cidr-mask-size': maskSize }: Flags): void {
  if (maskSize >= prefixLength && maskSize <= MAX_NODE_MASK_SIZE) return;
  throw new UserError(
    `--node-cidr-mask-size must be from ${prefixLength}, as in --cluster-cidr, to ${MAX_NODE_MASK_SIZE}`,
  );
}
