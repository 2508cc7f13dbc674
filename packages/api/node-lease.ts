export const NODE_LEASE_NAMESPACE = 'kube-node-lease';

/** How often a kubelet renews its Lease within the Lease's length. */
export const NODE_RENEWALS_PER_LEASE = 4;
