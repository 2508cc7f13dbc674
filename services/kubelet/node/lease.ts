import { Lease } from '#api/kinds';
import { NODE_LEASE_NAMESPACE, NODE_RENEWALS_PER_LEASE } from '#api/node-lease';
import { toMicroTime } from '#api/time';
import type { Node } from '#api/types';
import { unlessRefused } from '#client/client';
import { type Backoff, backoffMs } from '#process/backoff';
import { sleep } from '#process/clock';
import { messageOf } from '#process/errors';
import { untilTickMs } from '#process/tick';
import type { NodeContext } from '../context.ts';

export type Timing = 'fast' | 'upstream';

const SHORTEST_LEASE_SECONDS = 2;
const UPSTREAM_LEASE_SECONDS = 50;
/** This keeps the whole cluster's renewals at 80 a second. */
const NODES_PER_LEASE_SECOND = 20;
/** The cluster is counted again after this many renewals. */
const RENEWALS_PER_COUNT = 40;
const RETRY: Backoff = { firstMs: 10, maxMs: 100 };
/** Misses in a row, beyond two, lengthen the timeout up to this many times: a slow answer is better than none. */
const MAX_PATIENCE = 8;

export function leaseSeconds(timing: Timing, nodeCount: number): number {
  if (timing === 'upstream') return UPSTREAM_LEASE_SECONDS;
  return Math.min(
    UPSTREAM_LEASE_SECONDS,
    Math.max(SHORTEST_LEASE_SECONDS, Math.ceil(nodeCount / NODES_PER_LEASE_SECOND)),
  );
}

export interface LeaseOptions {
  readonly context: NodeContext;
  readonly timing: Timing;
  /** How many nodes this process stands for. The cluster has at least as many. */
  readonly ownNodeCount: number;
  readonly currentNode: () => Node | undefined;
  /** The lease is held after not having been. */
  readonly onAcquired: () => void;
}

/** The node's heartbeat. It waits for nothing but the apiserver. */
export class NodeLease {
  readonly #options: LeaseOptions;
  #nodeCount: number;
  #heldUntilMs = -Infinity;

  constructor(options: LeaseOptions) {
    this.#options = options;
    this.#nodeCount = options.ownNodeCount;
  }

  get isHeld(): boolean {
    return this.#options.context.clock.monotonicMs() < this.#heldUntilMs;
  }

  async keep(): Promise<void> {
    const { context, timing, currentNode } = this.#options;
    const { clock, log, signal } = context;
    for (let misses = 0, renewals = 0; !signal.aborted;) {
      const seconds = leaseSeconds(timing, this.#nodeCount);
      const intervalMs = (seconds * 1000) / NODE_RENEWALS_PER_LEASE;
      const nextAtMs = clock.monotonicMs() + untilTickMs(clock.nowMs(), intervalMs);
      const node = currentNode();
      try {
        // When the timeout passes the client moves to another apiserver, with most of the lease still to run.
        if (node) await this.#renew(node, seconds, intervalMs * Math.min(MAX_PATIENCE, Math.max(1, misses)));
        misses = 0;
        if (timing === 'fast' && renewals++ % RENEWALS_PER_COUNT === 1) void this.#countNodes();
      } catch (error) {
        if (misses++ === 0) log.warn(`cannot renew the node's lease: ${messageOf(error)}`);
      }
      await sleep(clock, misses > 0 ? backoffMs(RETRY, misses) : nextAtMs - clock.monotonicMs(), signal);
    }
  }

  async #renew({ metadata: { name, uid } }: Node, leaseDurationSeconds: number, timeoutMs: number): Promise<void> {
    const { client, clock } = this.#options.context;
    const ownerReferences = [{ apiVersion: 'v1', kind: 'Node', name, uid }];
    const spec = { holderIdentity: name, leaseDurationSeconds, renewTime: toMicroTime(clock.nowMs()) };
    const lease = { metadata: { namespace: NODE_LEASE_NAMESPACE, name, ownerReferences }, spec };
    // A patch needs no version, so a renewal whose reply was lost does not make the next one conflict.
    const settings = { timeoutMs, unhurried: this.isHeld, nameOnly: true };
    const renewed = await unlessRefused(client.patch(Lease, lease.metadata, lease, settings), 'NotFound');
    if (renewed === undefined) await client.create(Lease, lease, { timeoutMs });
    const wasHeld = this.isHeld;
    this.#heldUntilMs = clock.monotonicMs() + leaseDurationSeconds * 1000;
    if (!wasHeld) this.#options.onAcquired();
  }

  async #countNodes(): Promise<void> {
    const { context, ownNodeCount } = this.#options;
    try {
      const { items, metadata } = await context.client.list(Lease, {
        namespace: NODE_LEASE_NAMESPACE,
        options: { limit: '1' },
      });
      this.#nodeCount = Math.max(ownNodeCount, items.length + (metadata.remainingItemCount ?? 0));
    } catch (error) {
      context.log.debug(`cannot count the nodes: ${messageOf(error)}`);
    }
  }
}
