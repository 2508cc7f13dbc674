import { type Cidr, cidrsOverlap, formatCidr, parseCidr } from '#api/ipv4';
import { Node } from '#api/kinds';
import { Runner } from '#client/runner';
import type { Controller } from '../controller.ts';
import { oldestFirst } from '../ordering.ts';
import { settleAll } from '../settle.ts';

/** The parts of `range` with this prefix length that overlap none that is taken, lowest first. */
export function* freeSubnets(range: Cidr, prefixLength: number, taken: readonly Cidr[]): Generator<Cidr, undefined> {
  const size = 2 ** (32 - prefixLength);
  for (let first = range.first; first + size <= range.first + range.size; first += size) {
    const subnet = { first, prefixLength, size };
    if (!taken.some((other) => cidrsOverlap(subnet, other))) yield subnet;
  }
}

export const podCidrController: Controller = {
  name: 'node-ipam-controller',
  wire(context) {
    const { informers, flags, events, name } = context;
    const nodes = informers.of(Node);
    /** The uids of the nodes that were told on the last pass that nothing is left. */
    let told = new Set<string>();
    // All nodes share one key. The runner holds it until the cache shows what was handed out, so nothing is handed out twice.
    const runner = new Runner(context, {
      name,
      async reconcile(_, { client }) {
        const taken = nodes.list().flatMap(({ spec }) => parseCidr(spec.podCIDR ?? '') ?? []);
        const free = freeSubnets(flags['cluster-cidr'], flags['node-cidr-mask-size'], taken);
        const toldBefore = told;
        told = new Set();
        const writes = oldestFirst(nodes.list().filter(({ spec }) => !spec.podCIDR)).map(async (node) => {
          const subnet = free.next().value;
          if (!subnet) {
            const { uid } = node.metadata;
            if (!toldBefore.has(uid)) events.warning(node, 'CIDRNotAvailable', 'All of --cluster-cidr is in use');
            return void told.add(uid);
          }
          const podCIDR = formatCidr(subnet);
          await client.patch(Node, node.metadata, { spec: { podCIDR, podCIDRs: [podCIDR] } });
        });
        await settleAll(writes);
      },
    });
    nodes.onChange((now) => {
      if (!now?.spec.podCIDR) runner.mark('all');
    });
    return runner;
  },
};
