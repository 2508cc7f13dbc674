import type { Change } from './framework/plugin.ts';

/** The pods that need a node, by uid. Each is ready for its turn, or parked until a change that could help it. */
export class SchedulingQueue {
  readonly #priorities = new Map<string, number>();
  /** Oldest first within each priority. */
  readonly #ready = new Map<number, Set<string>>();
  readonly #parked = new Map<Change, Set<string>>();

  get size(): number {
    return this.#priorities.size;
  }

  push(uid: string, priority: number): void {
    this.delete(uid);
    this.#priorities.set(uid, priority);
    this.#ready.set(priority, (this.#ready.get(priority) ?? new Set<string>()).add(uid));
  }

  park(uid: string, priority: number, until: readonly Change[]): void {
    this.delete(uid);
    this.#priorities.set(uid, priority);
    for (const change of until) this.#parked.set(change, (this.#parked.get(change) ?? new Set<string>()).add(uid));
  }

  /** Returns whether any pod was waiting for the change. */
  wake(change: Change): boolean {
    const parked = this.#parked.get(change);
    if (!parked?.size) return false;
    for (const uid of parked) this.push(uid, this.#priorities.get(uid) ?? 0);
    return true;
  }

  pop(): string | undefined {
    const [uid] = this.#ready.get(Math.max(...this.#ready.keys())) ?? [];
    if (uid !== undefined) this.delete(uid);
    return uid;
  }

  delete(uid: string): void {
    const priority = this.#priorities.get(uid);
    if (priority === undefined) return;
    this.#priorities.delete(uid);
    for (const parked of this.#parked.values()) parked.delete(uid);
    this.#ready.get(priority)?.delete(uid);
    if (this.#ready.get(priority)?.size === 0) this.#ready.delete(priority);
  }
}
