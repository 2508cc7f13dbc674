import { availableParallelism, totalmem } from 'node:os';
import { parseIpv4 } from '#api/ipv4';
import { labelValueProblems, qualifiedNameProblems } from '#api/names';
import { canonicalQuantity, toNanos, toUnits } from '#api/quantity';
import type { Taint } from '#api/types';
import { clientFlags } from '#client/connect';
import { type Flag, flag, type FlagValues } from '#process/flags';
import type { ScarceResource } from './housekeeping/eviction.ts';

const EFFECTS = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'] as const;

/** A flag whose value is refined further. `refine` throws what is wrong. */
const refined = <T, U>(base: Flag<T>, refine: (value: T) => U): Flag<U> => ({
  ...base,
  read: (texts) => refine(base.read(texts)),
});

function quantity(text: string): string {
  const canonical = canonicalQuantity(text);
  if (canonical === undefined || toNanos(text) < 0n)
    throw new Error(`expected a quantity such as 500m or 4Gi, got "${text}"`);
  return canonical;
}

function address(text: string): string {
  if (parseIpv4(text) === undefined) throw new Error(`expected an IPv4 address, got "${text}"`);
  return text;
}

function label(text: string): [key: string, value: string] {
  const [key = '', value = ''] = text.split(/=(.*)/);
  const [problem] = [...qualifiedNameProblems(key), ...labelValueProblems(value)];
  if (problem) throw new Error(`"${text}": ${problem}`);
  return [key, value];
}

function taint(text: string): Taint {
  const [pair = '', name] = text.split(':');
  const effect = EFFECTS.find((candidate) => candidate === name);
  if (effect === undefined)
    throw new Error(`expected KEY=VALUE:EFFECT with one of ${EFFECTS.join(', ')}, got "${text}"`);
  const [key, value] = label(pair);
  return { key, value, effect };
}

function thresholds(texts: string[]): Record<ScarceResource, number> {
  const minAvailableBytes = { memory: 0, 'ephemeral-storage': 0 };
  for (const text of texts) {
    const [, signal, amount = ''] = /^(memory|nodefs)\.available<(.*)$/.exec(text) ?? [];
    if (signal === undefined)
      throw new Error(`expected memory.available<QUANTITY or nodefs.available<QUANTITY, got "${text}"`);
    minAvailableBytes[signal === 'memory' ? 'memory' : 'ephemeral-storage'] = toUnits(quantity(amount));
  }
  return minAvailableBytes;
}

function atLeast(minimum: number, shown: string = String(minimum)): (value: number) => number {
  return (value) => {
    if (value < minimum) throw new Error(`must be at least ${shown}`);
    return value;
  };
}

const period = (fallback: string, help: string): Flag<number> =>
  refined(flag.duration(fallback, help), atLeast(10, '10ms'));

export const kubeletFlags = {
  ...clientFlags,
  kubeconfig: flag.optional("A kubeconfig with the node's client certificate"),
  'hostname-override': flag.optional("The node's name, if not the host's"),
  'node-ip': refined(
    flag.string('127.0.0.1', 'The address at which the node is reached, and on which it listens'),
    address,
  ),
  'boot-id': flag.optional('Tells this boot of the node from all others. Unless given, it is derived from the kernel'),
  'node-cpu': refined(flag.string(String(availableParallelism()), 'The CPU that the node offers'), quantity),
  'node-memory': refined(
    flag.string(`${Math.floor(totalmem() / 1024)}Ki`, 'The memory that the node offers'),
    quantity,
  ),
  'max-pods': flag.integer(110, 'How many pods the node takes'),
  'register-node': flag.boolean(true, 'Create the Node, instead of waiting for somebody else to'),
  'node-labels': refined(flag.list([], 'KEY=VALUE labels for the Node'), (texts) =>
    Object.fromEntries(texts.map(label)),
  ),
  'register-with-taints': refined(flag.list([], 'KEY=VALUE:EFFECT taints for a new Node'), (texts) => texts.map(taint)),
  'node-status-update-frequency': period(
    '10s',
    "How often the node's status is checked. It is written when it changes",
  ),
  timing: flag.choice(['fast', 'upstream'], "How long the node's lease lasts"),

  port: flag.integer(10_250, "The port for the apiserver's calls. 0 picks a free one"),
  'tls-cert-file': flag.optional("The serving certificate, which has the node's name"),
  'tls-private-key-file': flag.optional('The key of --tls-cert-file'),
  'client-ca-file': flag.required("The CA that signs the apiserver's client certificate"),

  runtime: flag.choice(['containerd', 'simulated'], 'What runs the containers'),
  'container-runtime-endpoint': flag.string('unix:///run/containerd/containerd.sock', "containerd's socket"),
  'root-dir': flag.string('/var/lib/kubelet', "Where pods' volumes and logs are kept"),
  'cni-conf-dir': flag.string(
    '/etc/cni/net.d',
    'Where containerd looks for the CNI configuration, which the kubelet writes',
  ),
  'cgroup-root': flag.string('/kubepods', "The cgroup beneath which the containers' go"),
  'cluster-dns': refined(flag.list([], 'The name servers that pods use'), (texts) => texts.map(address)),
  'cluster-domain': flag.string('cluster.local', "The cluster's DNS domain"),
  'resolv-conf': flag.string('/etc/resolv.conf', "The node's own name servers, for pods that ask for them"),
  'simulated-nodes': flag.list([], 'Runs all of these simulated nodes in one process'),
  'simulated-credentials-dir': flag.optional(
    'Has NAME/kubeconfig, NAME/kubelet.crt and NAME/kubelet.key for each of them',
  ),

  'pod-manifest-path': flag.optional(
    'A folder of static pods, or one file. On containerd, /etc/kubernetes/manifests unless given',
  ),
  'file-check-frequency': period('20s', 'How often --pod-manifest-path is read when no change is noticed'),
  'manifest-url': flag.optional('A URL that serves static pods'),
  'http-check-frequency': period('20s', 'How often --manifest-url is read'),

  'housekeeping-interval': period('2s', 'How often memory, disk, logs and images are checked'),
  'eviction-hard': refined(
    flag.list(['memory.available<100Mi', 'nodefs.available<256Mi'], 'When pods are evicted'),
    thresholds,
  ),
  'eviction-pressure-transition-period': flag.duration('30s', 'How long a pressure condition outlasts its cause'),
  'container-log-max-size': refined(flag.string('10Mi', "The size at which a container's log is rotated"), (text) =>
    toUnits(quantity(text)),
  ),
  'container-log-max-files': refined(flag.integer(5, 'How many log files a container has at most'), atLeast(2)),
  'image-maximum-gc-age': flag.duration('24h', 'How long a pulled image is kept after its last use'),
};

export type KubeletFlags = FlagValues<typeof kubeletFlags>;
