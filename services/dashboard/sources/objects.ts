import { EndpointSlice, Lease, Node, Pod, Service } from '#api/kinds';
import { LEADER_NAMESPACE } from '#api/term';
import type { Cache } from '#client/cache';
import { inform } from '#client/informers';
import type { WatchContext } from '#client/watcher';
import { sleep } from '#process/clock';

const PROBE_INTERVAL_MS = 500;
const PROBE_LIMIT_MS = 1500;

/** Caches keep what they last saw, which is what the page shows while the control plane is down. */
export interface Objects {
  readonly nodes: Cache<Node>;
  readonly pods: Cache<Pod>;
  readonly services: Cache<Service>;
  readonly slices: Cache<EndpointSlice>;
  readonly leaderLeases: Cache<Lease>;
}

export const followObjects = (context: WatchContext): Objects => ({
  nodes: inform(context, Node),
  pods: inform(context, Pod),
  services: inform(context, Service),
  slices: inform(context, EndpointSlice),
  leaderLeases: inform(context, Lease, { namespace: LEADER_NAMESPACE }),
});

/**
 * Gives for how long the API has been silent. A quiet watch looks the same as a frozen apiserver or an etcd without
 * a quorum, so it takes a read to tell. A read that times out also moves the watches to another apiserver.
 */
export function probeApi({ client, clock, signal }: WatchContext): () => number | undefined {
  let silentSinceMs: number | undefined;
  async function probe(): Promise<void> {
    while (!signal.aborted) {
      const askedMs = clock.monotonicMs();
      try {
        await client.list(Lease, { namespace: LEADER_NAMESPACE, options: { limit: '1' }, timeoutMs: PROBE_LIMIT_MS });
        silentSinceMs = undefined;
      } catch {
        silentSinceMs ??= askedMs;
      }
      await sleep(clock, PROBE_INTERVAL_MS, signal);
    }
  }
  void probe();
  return () => (silentSinceMs === undefined ? undefined : clock.monotonicMs() - silentSinceMs);
}
