import { messageOf } from './errors.ts';
import type { Logger } from './log.ts';

/** What was last read from some files. */
export interface Reloadable<T> {
  readonly current: T;
  readonly onChange: (listener: (value: T) => void) => void;
}

export const neverReloaded = <T>(current: T): Reloadable<T> => ({ current, onChange() {} });

/** What a process reads again on SIGHUP. */
export class Reloads {
  readonly #log: Logger;
  readonly #actions: (() => void)[] = [];

  constructor(log: Logger) {
    this.#log = log;
  }

  /** Reads at once, and at every reload. If `read` or `check` throws then, the last value stays. */
  follow<T>(read: () => T, check?: (value: T) => unknown): Reloadable<T> {
    const listeners: ((value: T) => void)[] = [];
    const followed = {
      current: read(),
      onChange: (listener: (value: T) => void): void => void listeners.push(listener),
    };
    this.#actions.push(() => {
      const value = read();
      check?.(value);
      followed.current = value;
      for (const listener of listeners) listener(value);
    });
    return followed;
  }

  run(): void {
    for (const action of this.#actions) {
      try {
        action();
      } catch (error) {
        this.#log.error(`cannot reload, so what was read before stays in use: ${messageOf(error)}`);
      }
    }
  }
}
