import { UserError } from '#process/errors';

/** Gives each name the lowest number that is free. */
export class Slots {
  readonly #count: number;
  readonly #byName = new Map<string, number>();

  constructor(count: number) {
    this.#count = count;
  }

  take(name: string): number {
    let slot = this.#byName.get(name);
    if (slot !== undefined) return slot;
    const taken = new Set(this.#byName.values());
    for (slot = 0; taken.has(slot);) slot++;
    if (slot >= this.#count) throw new UserError(`this lab has no room for ${name}: it holds ${this.#count} hosts`);
    this.#byName.set(name, slot);
    return slot;
  }

  release(name: string): void {
    this.#byName.delete(name);
  }
}
