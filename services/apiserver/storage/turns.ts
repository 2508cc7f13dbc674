import { deferred } from '#process/deferred';

/** Writers that have lost a race for a key take turns at it. Otherwise n of them would need n² tries between them. */
export class Turns {
  readonly #lastInLine = new Map<string, Promise<void>>();

  /** Resolves, to a way of ending the turn, when it has come for all of the keys. Joining all lines at once rules out deadlock. */
  async take(keys: string[]): Promise<() => void> {
    const done = deferred();
    const ahead = keys.flatMap((key) => this.#lastInLine.get(key) ?? []);
    for (const key of keys) this.#lastInLine.set(key, done.promise);
    await Promise.all(ahead);
    return () => {
      for (const key of keys) if (this.#lastInLine.get(key) === done.promise) this.#lastInLine.delete(key);
      done.resolve();
    };
  }

  isContended(keys: Iterable<string>): boolean {
    return this.#lastInLine.size > 0 && [...keys].some((key) => this.#lastInLine.has(key));
  }
}
