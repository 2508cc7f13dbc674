import { sameJson } from '#api/equal';
import { EndpointSlice, Node, Service } from '#api/kinds';
import { keyOf } from '#api/meta';
import type { WatchContext } from '#client/watcher';
import { WorkQueue } from '#client/work-queue';
import { deferred } from '#process/deferred';
import { messageOf } from '#process/errors';
import type { Timeline } from '#process/timeline/record';
import { type Forward, Responder } from './dns/respond.ts';
import { serveDns } from './dns/server.ts';
import { Zone } from './dns/zone.ts';
import { IngressServer } from './ingress/server.ts';
import { Ruleset } from './kernel/nft.ts';
import { createTunnel, overlayRules, type Peer, peerOf, routeToPeers } from './kernel/overlay.ts';
import { type Redirect, Redirects } from './kernel/redirects.ts';
import { type NodeNetwork, PROXY_ADDRESS } from './node-network.ts';
import { PolicyEnforcer } from './policy/enforcer.ts';
import { RememberingInformers } from './remembering-informers.ts';
import { HealthChecks } from './services/health-checks.ts';
import { type ProxyOptions, ServiceProxy } from './services/proxy.ts';
import { byService, routesOf } from './services/table.ts';

export interface KubeProxyOptions extends WatchContext, Pick<ProxyOptions, 'mode' | 'halfCloseTimeoutMs'> {
  readonly timeline: Timeline;
  readonly network: NodeNetwork;
  readonly stateFolder: string;
  readonly dns: { readonly domain: string; readonly forward: Forward };
}

/** One part of the node's network. It is brought up to date as a whole, again after each `mark`, and until it succeeds. */
function keepInSync(
  context: WatchContext,
  name: string,
  sync: () => Promise<unknown>,
): { mark(this: void): void; start(): Promise<void> } {
  const first = deferred();
  async function work(): Promise<void> {
    try {
      await sync();
      first.resolve();
    } catch (error) {
      context.log.error(`cannot update the ${name}: ${messageOf(error)}`);
      throw error;
    }
  }
  const queue = new WorkQueue({ ...context, concurrency: 1, backoff: { firstMs: 100, maxMs: 5000 }, work });
  queue.mark(name);
  return {
    mark: () => queue.mark(name),
    start() {
      queue.start();
      return first.promise;
    },
  };
}

/** Resolves once the node's network is as the cluster says. While the apiserver is away the caches, and so the network, stand still. */
export async function startKubeProxy(options: KubeProxyOptions): Promise<void> {
  const { network, dns } = options;
  const relayOptions = { ...options, address: PROXY_ADDRESS };
  const informers = new RememberingInformers(options, options.stateFolder);
  const [nodes, services, slices] = [informers.of(Node), informers.of(Service), informers.of(EndpointSlice)];
  const peers = (): Peer[] => nodes.list().flatMap((node) => peerOf(node, network) ?? []);

  const overlayRuleset = new Ruleset();
  const overlay = keepInSync(options, 'routes to other nodes', async () => {
    await overlayRuleset.apply(overlayRules(peers(), network));
    await routeToPeers(peers(), network);
  });

  const policy = keepInSync(options, 'network policies', () => enforcer.sync(peers()));
  const enforcer: PolicyEnforcer = new PolicyEnforcer(informers, network, policy.mark);

  const redirects = new Redirects(network);
  const healthChecks = new HealthChecks(network.nodeName, services, slices);
  // Where two want one entrance the first has it, so a user's own Service at the DNS address replaces the built-in server.
  async function redirect(toServices: Redirect[]): Promise<void> {
    await redirects.apply([...toServices, ...toDns, ...(await ingress.sync()), ...(await healthChecks.sync())]);
  }
  const proxy = new ServiceProxy({ ...relayOptions, permits: enforcer.permits, redirect });
  const slicesOf = slices.index(byService);
  const table = keepInSync(options, 'Services', () =>
    proxy.serve(services.list().flatMap((service) => routesOf(service, slicesOf(keyOf(service.metadata)), network))),
  );
  const ingress = new IngressServer(relayOptions, informers, proxy, table.mark);

  services.onChange(table.mark);
  slices.onChange(table.mark);
  nodes.onChange((now, before) => {
    if (sameJson(now && peerOf(now, network), before && peerOf(before, network))) return;
    overlay.mark();
    policy.mark();
  });

  await Promise.all([createTunnel(network), redirects.clear()]);
  const responder = new Responder(new Zone(dns.domain, network, services, slices), dns.forward);
  const toDns = await serveDns(responder, network.dnsAddress, relayOptions);
  await informers.synced();
  // No Service opens before the policies that guard it are known.
  await Promise.all([overlay.start(), policy.start().then(() => table.start())]);
}
