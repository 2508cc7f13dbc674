// What a cluster is made of. On one machine it holds names and never addresses, so it stays true across a reboot.

export const SERVICE_NAMES = ['apiserver', 'scheduler', 'controller-manager', 'kubelet', 'kube-proxy'] as const;
export const PROCESS_NAMES = ['nats', 'etcd', 'containerd', ...SERVICE_NAMES, 'dashboard'] as const;
/** The processes that a cluster starts without, for a user who brings their own. */
export const OPTIONAL_PROCESSES = ['scheduler', 'controller-manager', 'kube-proxy', 'nats'] as const;

export type ServiceName = (typeof SERVICE_NAMES)[number];
export type ProcessName = (typeof PROCESS_NAMES)[number];
export type Runtime = 'containerd' | 'simulated';
export type Timing = 'fast' | 'upstream';

export interface NodeSpec {
  readonly name: string;
  /** The node's own name, but for simulated nodes that share a kubelet process. */
  readonly host: string;
  /** Quantities, as in a Node's capacity. */
  readonly cpu: string;
  readonly memory: string;
  readonly labels: Readonly<Record<string, string>>;
}

/** This machine's part in a cluster of several. Others must know where it is, so its address is kept. */
export interface MachineSpec {
  readonly address: string;
  /** On a machine that has joined, where the control plane is. */
  readonly server?: string;
}

export interface ClusterSpec {
  readonly machine?: MachineSpec;
  readonly runtime: Runtime;
  readonly controlPlanes: 1 | 3;
  readonly timing: Timing;
  readonly certificateLifeMs: number;
  /** Where the API is published on 127.0.0.1. 0 stands for any free port. */
  readonly port: number;
  readonly nodes: readonly NodeSpec[];
  readonly without: readonly ProcessName[];
  /** The user's own arguments, each `--flag` or `--flag=value`. */
  readonly args: Readonly<Partial<Record<ProcessName, readonly string[]>>>;
}

export const POD_NETWORK = '10.244.0.0/16';
export const SERVICE_NETWORK = '10.96.0.0/16';
export const API_SERVICE_ADDRESS = '10.96.0.1';
export const DNS_SERVICE_ADDRESS = '10.96.0.10';

/** A simulated cluster up to this size gives every node a process, so that each can be killed alone. */
const MAX_NODES_WITHOUT_POOLS = 8;
const UNPOOLED_NODES = 3;
const NODES_PER_POOL = 500;

export const defaultNode = (name: string): NodeSpec => ({ name, host: name, cpu: '2', memory: '4Gi', labels: {} });

export function numberedNodes(count: number, runtime: Runtime): NodeSpec[] {
  const pooled = runtime === 'simulated' && count > MAX_NODES_WITHOUT_POOLS;
  return Array.from({ length: count }, (_, index) => {
    const node = defaultNode(`node-${index + 1}`);
    if (!pooled || index < UNPOOLED_NODES) return node;
    return { ...node, host: `pool-${Math.floor((index - UNPOOLED_NODES) / NODES_PER_POOL) + 1}` };
  });
}

export const defaultSpec: ClusterSpec = {
  runtime: 'containerd',
  controlPlanes: 1,
  timing: 'fast',
  certificateLifeMs: 365 * 86_400_000,
  port: 6443,
  nodes: numberedNodes(3, 'containerd'),
  without: [],
  args: {},
};
