/** The keys of the taints that mirror a node's state. */
export const TAINTS = {
  notReady: 'node.kubernetes.io/not-ready',
  unreachable: 'node.kubernetes.io/unreachable',
  unschedulable: 'node.kubernetes.io/unschedulable',
  memoryPressure: 'node.kubernetes.io/memory-pressure',
  diskPressure: 'node.kubernetes.io/disk-pressure',
  pidPressure: 'node.kubernetes.io/pid-pressure',
  networkUnavailable: 'node.kubernetes.io/network-unavailable',
  shutDown: 'node.cloudprovider.kubernetes.io/shutdown',
  /** By this one a person vouches that the node is off. */
  outOfService: 'node.kubernetes.io/out-of-service',
};
