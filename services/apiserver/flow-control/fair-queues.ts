import { createHash } from 'node:crypto';
import type { QueuingConfiguration } from '#api/types';

/**
 * Shuffle sharding: each flow is dealt its own few queues. A flooding flow fills those, and another flow is shut out
 * only if it was dealt the very same ones.
 */
export function dealHand(flow: string, queues: number, handSize: number): number[] {
  let entropy = BigInt(`0x${createHash('sha256').update(flow).digest('hex')}`);
  const hand: number[] = [];
  for (let left = queues; hand.length < handSize && left > 0; left--) {
    let card = Number(entropy % BigInt(left));
    entropy /= BigInt(left);
    // The card counts among those that are left.
    for (const dealt of hand.toSorted((one, other) => one - other)) if (card >= dealt) card++;
    hand.push(card);
  }
  return hand;
}

interface Waiting<T> {
  readonly item: T;
  readonly cost: number;
}

interface Queue<T> {
  readonly waiting: Set<Waiting<T>>;
  /** All the cost that this queue has been served, on the common scale. */
  served: number;
}

/** Start-time fair queuing: the queue that has been served the least cost goes next. */
export class FairQueues<T> {
  /** A queue outlives its last item until the others have caught up, or emptying it would wipe out its debt. */
  readonly #queues = new Map<number, Queue<T>>();
  /** Where a queue that was idle starts, so that it has no credit for the time in which it asked for nothing. */
  #level = 0;
  #size = 0;
  /** Requests queue in bursts of one flow, and dealing takes longer than all else here. */
  #latest: { flow: string; shape: object; hand: number[] } | undefined;

  get size(): number {
    return this.#size;
  }

  /** Joins the shortest queue of the flow's hand. Returns a way to leave it, or `undefined` when even that one is full. */
  add(shape: Required<QueuingConfiguration>, flow: string, item: T, cost: number): (() => void) | undefined {
    const lengthOf = (index: number): number => this.#queues.get(index)?.waiting.size ?? 0;
    if (this.#latest?.flow !== flow || this.#latest.shape !== shape)
      this.#latest = { flow, shape, hand: dealHand(flow, shape.queues, shape.handSize) };
    const index = this.#latest.hand.reduce((best, next) => (lengthOf(next) < lengthOf(best) ? next : best));
    if (lengthOf(index) >= shape.queueLengthLimit) return undefined;
    const queue = this.#queues.get(index) ?? { waiting: new Set(), served: 0 };
    const entry = { item, cost };
    queue.served = Math.max(queue.served, this.#level);
    queue.waiting.add(entry);
    this.#queues.set(index, queue);
    this.#size++;
    return () => {
      if (queue.waiting.delete(entry)) this.#size--;
    };
  }

  take(): T | undefined {
    let next: Queue<T> | undefined;
    for (const [index, queue] of this.#queues) {
      if (queue.waiting.size > 0 && queue.served < (next?.served ?? Infinity)) next = queue;
      if (queue.waiting.size === 0 && queue.served <= this.#level) this.#queues.delete(index);
    }
    const [entry] = next?.waiting ?? [];
    if (!next || !entry) return undefined;
    next.waiting.delete(entry);
    this.#size--;
    this.#level = next.served;
    next.served += entry.cost;
    return entry.item;
  }
}
