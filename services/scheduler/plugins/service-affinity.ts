import { fits, type SchedulerPlugin } from '../framework/plugin.ts';
import { DomainCounts } from './domain-counts.ts';
import { servicePeers } from './service-peers.ts';

const elsewhere = ["node(s) didn't match service affinity"];

/** For each of the labels, the node has a value of the nodes that already run the pod's Service. The first pod goes anywhere. */
export const checkServiceAffinity = (labels: readonly string[]): SchedulerPlugin => ({
  name: 'CheckServiceAffinity',
  retryOn: ['node-added', 'node-changed', 'pod-added', 'pod-removed', 'service-changed'],
  forPod(pod, cluster) {
    const isPeer = servicePeers(pod, cluster);
    if (!isPeer) return {};
    const peersByLabel = labels.map((label) => new DomainCounts(label));
    return {
      observe(other, node, change) {
        if (other.isTerminating || !isPeer(other.shape)) return [];
        for (const peers of peersByLabel) peers.add(node, change);
        return 'everywhere';
      },
      filter: (node) => (peersByLabel.every((peers) => peers.total === 0 || peers.at(node)) ? fits : elsewhere),
    };
  },
});
