import { type Backoff, backoffMs } from '#process/backoff';
import type { Clock } from '#process/clock';
import type { Protocol } from '../node-network.ts';
import type { Backend, Route } from './table.ts';
import type { Count } from './traffic.ts';

/** Past this many, the client that has been away the longest loses its backend. */
const MAX_STICKY_CLIENTS = 65_536;
const SITTING_OUT: Backoff = { firstMs: 250, maxMs: 8000 };

/** Whether NetworkPolicy lets a client talk to a backend. */
export type Permission = (client: string, backend: Backend, protocol: Protocol) => boolean;

/** Chooses among one route's backends: each in turn, but for sticky clients and backends that have just failed. */
export class Balancer {
  /** Hears what became of each TCP connection. */
  readonly count: Count;
  readonly #clock: Clock;
  readonly #permits: Permission;
  #route: Route;
  #indexes = new Map<string, number>();
  #nextIndex = 0;
  readonly #failing = new Map<string, { failures: number; untilMs: number }>();
  readonly #sticky = new Map<string, { backendKey: string; seenMs: number }>();

  constructor(route: Route, clock: Clock, permits: Permission, count: Count = () => {}) {
    this.count = count;
    this.#clock = clock;
    this.#permits = permits;
    this.#route = route;
    this.update(route);
  }

  get route(): Route {
    return this.#route;
  }

  update(route: Route): void {
    this.#route = route;
    this.#indexes = new Map(route.backends.map(({ key }, index) => [key, index]));
    for (const key of this.#failing.keys()) if (!this.#indexes.has(key)) this.#failing.delete(key);
    if (route.affinitySeconds === undefined) this.#sticky.clear();
  }

  /** Whether the backend is still one that this client may be sent to. */
  offers(client: string, backend: Backend): boolean {
    return this.#indexes.has(backend.key) && this.#permits(client, backend, this.#route.protocol);
  }

  /** A backend that is sitting out is chosen only when no other is left. */
  choose(client: string, tried: readonly string[] = []): Backend | undefined {
    const isOpen = (backend: Backend): boolean => !tried.includes(backend.key) && this.offers(client, backend);
    const isHealthy = (backend: Backend): boolean => isOpen(backend) && !this.#isSittingOut(backend);
    const familiar = this.#stuckTo(client);
    const chosen = familiar && isHealthy(familiar) ? familiar : (this.#next(isHealthy) ?? this.#next(isOpen));
    // At once, so that a client's simultaneous first connections agree.
    if (chosen) this.#stick(client, chosen);
    return chosen;
  }

  succeeded(client: string, backend: Backend): void {
    this.#failing.delete(backend.key);
    this.#stick(client, backend);
  }

  failed(backend: Backend): void {
    // Connections that were made together fail together, and that is one failure.
    if (!this.#indexes.has(backend.key) || this.#isSittingOut(backend)) return;
    const failures = (this.#failing.get(backend.key)?.failures ?? 0) + 1;
    this.#failing.set(backend.key, { failures, untilMs: this.#clock.monotonicMs() + backoffMs(SITTING_OUT, failures) });
  }

  #isSittingOut({ key }: Backend): boolean {
    const failing = this.#failing.get(key);
    return failing !== undefined && this.#clock.monotonicMs() < failing.untilMs;
  }

  #next(isSuitable: (backend: Backend) => boolean): Backend | undefined {
    const { backends } = this.#route;
    for (let skipped = 0; skipped < backends.length; skipped++) {
      const index = (this.#nextIndex + skipped) % backends.length;
      const backend = backends[index];
      if (!backend || !isSuitable(backend)) continue;
      this.#nextIndex = index + 1;
      return backend;
    }
    return undefined;
  }

  #stuckTo(client: string): Backend | undefined {
    const { affinitySeconds = 0, backends } = this.#route;
    const sticky = this.#sticky.get(client);
    if (!sticky || this.#clock.monotonicMs() - sticky.seenMs >= affinitySeconds * 1000) return undefined;
    return backends[this.#indexes.get(sticky.backendKey) ?? -1];
  }

  #stick(client: string, backend: Backend): void {
    if (this.#route.affinitySeconds === undefined) return;
    this.#sticky.delete(client);
    this.#sticky.set(client, { backendKey: backend.key, seenMs: this.#clock.monotonicMs() });
    if (this.#sticky.size <= MAX_STICKY_CLIENTS) return;
    const [longestAway = ''] = this.#sticky.keys();
    this.#sticky.delete(longestAway);
  }
}
