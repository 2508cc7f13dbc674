import { sameJson } from '#api/equal';
import { type Cidr, cidrContains, formatIpv4, parseIpv4 } from '#api/ipv4';
import { Node, Service } from '#api/kinds';
import { Runner } from '#client/runner';
import type { Controller } from '../controller.ts';
import { unlessEmpty } from '../numbers.ts';
import { oldestFirst } from '../ordering.ts';
import { settleAll } from '../settle.ts';
import { nodeAddresses, servesDifferently } from './node-addresses.ts';

/** A Service that names a class is another controller's. */
const ours = ({ spec }: Service): string[] => (spec.type === 'LoadBalancer' && !spec.loadBalancerClass ? ['ours'] : []);

const addressesOf = ({ status }: Service): string[] =>
  status.loadBalancer?.ingress?.flatMap(({ ip }) => ip ?? []) ?? [];

/** One address for each Service, while they last. A Service keeps the one that it has, and may ask for a free one. */
export function assignAddresses(range: Cidr, services: readonly Service[]): Map<Service, string> {
  const assigned = new Map<Service, string>();
  const taken = new Set<string>();
  function offer(service: Service, address: string = ''): void {
    const isFree = cidrContains(range, parseIpv4(address) ?? -1) && !taken.has(address);
    if (assigned.has(service) || !isFree || (service.spec.loadBalancerIP ?? address) !== address) return;
    assigned.set(service, address);
    taken.add(address);
  }

  const queue = oldestFirst(services);
  for (const service of queue) offer(service, addressesOf(service)[0]);
  for (const service of queue) offer(service, service.spec.loadBalancerIP);
  // The range's first and last addresses look like a network's and a broadcast address.
  let next = range.first + 1;
  for (const service of queue.filter(({ spec }) => !spec.loadBalancerIP)) {
    while (!assigned.has(service) && next < range.first + range.size - 1) offer(service, formatIpv4(next++));
  }
  return assigned;
}

/** It only hands out addresses. Every node's proxy serves whatever address a Service's status has. */
export const loadBalancerController: Controller = {
  name: 'service-lb-controller',
  wire(context) {
    const { informers, events, name } = context;
    const range = context.cloud.loadBalancerRange;
    const [services, nodes] = [informers.of(Service), informers.of(Node)];
    // All Services share one key, so that no address is handed out twice.
    return new Runner(context, {
      name,
      async reconcile(key, { client }) {
        const balanced = services.index(ours)(key);
        const assigned = range && assignAddresses(range, balanced);
        const writes = balanced.map(async (service) => {
          const ips = assigned ? [assigned.get(service) ?? []].flat() : nodeAddresses(nodes.list());
          if (ips.length === 0)
            events.warning(service, 'SyncLoadBalancerFailed', 'No address that it may have is free');
          if (sameJson(ips, addressesOf(service))) return;
          const ingress = unlessEmpty(ips.map((ip) => ({ ip, ipMode: 'VIP' })));
          await client.updateStatus(Service, service, { ...service.status, loadBalancer: { ingress } });
          if (ingress) events.normal(service, 'EnsuredLoadBalancer', 'Ensured load balancer');
        });
        await settleAll(writes);
      },
    })
      .watch(services, ours)
      .watch(nodes, () => (range ? [] : ['ours']), servesDifferently);
  },
};
