import { sameJson } from '#api/equal';
import type { Timeline } from '#process/timeline/record';
import type { Redirect } from '../kernel/redirects.ts';
import type { Listener, RelayOptions } from '../relay/listener.ts';
import { listenTcp } from '../relay/tcp.ts';
import { listenUdp } from '../relay/udp.ts';
import { Balancer, type Permission } from './balancer.ts';
import type { Route } from './table.ts';
import { trafficCounter } from './traffic.ts';

export const PROXY_MODES = ['userspace', 'nftables'] as const;

export interface ProxyOptions extends RelayOptions {
  readonly mode: (typeof PROXY_MODES)[number];
  readonly permits: Permission;
  readonly timeline: Timeline;
  /** Makes the kernel's table these redirects. */
  readonly redirect: (redirects: Redirect[]) => Promise<void>;
}

/** Serves a table of routes: a balancer for each, and in userspace mode a socket. */
export class ServiceProxy {
  readonly #options: ProxyOptions;
  readonly #balancers = new Map<string, Balancer>();
  readonly #listeners = new Map<string, Listener>();

  constructor(options: ProxyOptions) {
    this.#options = options;
  }

  balancer(routeKey: string): Balancer | undefined {
    return this.#balancers.get(routeKey);
  }

  /** A socket opens before its redirect and closes after it, so no redirect ever leads to another Service's socket. */
  async serve(routes: readonly Route[]): Promise<void> {
    const balancers = routes.map((route) => this.#balancerFor(route));
    await this.#options.redirect(await Promise.all(balancers.map((balancer) => this.#redirectTo(balancer))));
    const current = new Set(routes.map(({ key }) => key));
    for (const key of this.#balancers.keys()) {
      if (current.has(key)) continue;
      this.#listeners.get(key)?.close();
      this.#listeners.delete(key);
      this.#balancers.delete(key);
    }
  }

  #balancerFor(route: Route): Balancer {
    const { clock, permits, timeline } = this.#options;
    const balancer =
      this.#balancers.get(route.key) ??
      new Balancer({ ...route, backends: [] }, clock, permits, trafficCounter(route.service, clock, timeline));
    this.#balancers.set(route.key, balancer);
    if (!sameJson(balancer.route.backends, route.backends)) {
      const backends = route.backends.length;
      const message = `${route.key} has ${backends} ${backends === 1 ? 'backend' : 'backends'}`;
      timeline.record({ what: 'proxy-updated', object: `Service/${route.service}`, message, details: { backends } });
    }
    balancer.update(route);
    return balancer;
  }

  async #redirectTo(balancer: Balancer): Promise<Redirect> {
    const { key, protocol, entrances, backends, affinitySeconds } = balancer.route;
    const { mode, address } = this.#options;
    if (entrances.length === 0 || backends.length === 0) return { key, protocol, entrances, destinations: [] };
    if (mode === 'nftables') return { key, protocol, entrances, destinations: backends, affinitySeconds };
    const listen = protocol === 'TCP' ? listenTcp : listenUdp;
    const listener = this.#listeners.get(key) ?? (await listen(balancer, this.#options));
    this.#listeners.set(key, listener);
    return { key, protocol, entrances, destinations: [{ address, port: listener.port }] };
  }
}
