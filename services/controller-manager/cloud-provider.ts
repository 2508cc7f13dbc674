import type { Cidr } from '#api/ipv4';
import { lookUp } from '#api/meta';
import { POWERED_OFF_BOOT_ID } from '#api/power';
import type { Node } from '#api/types';
import type { Flags } from './flags.ts';

/** What only the owner of the machines can know. */
export interface CloudProvider {
  /** Whether the boot that the Node shows is known to be over. Silence alone never proves that. */
  isOff(node: Node): boolean;
  /** Addresses that are routed to the nodes, one for each load balancer. */
  readonly loadBalancerRange: Cidr | undefined;
}

/** The lab annotates a Node once it has cut its host's power. A node that it did not make never gets the annotation. */
export const labProvider = (flags: Flags): CloudProvider => ({
  isOff({ metadata, status }) {
    const bootId = status.nodeInfo?.bootID;
    return Boolean(bootId) && lookUp(metadata.annotations, POWERED_OFF_BOOT_ID) === bootId;
  },
  loadBalancerRange: flags['load-balancer-range'],
});
