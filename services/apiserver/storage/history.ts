import type { Entry } from './entry.ts';

/** An addition has no `before`, and a deletion no `now`. */
export interface Change {
  readonly key: string;
  readonly version: number;
  readonly now: Entry | undefined;
  readonly before: Entry | undefined;
}

const MAX_CHANGES = 20_000;
/** Counts what only the history keeps alive: the versions that have been replaced. */
const MAX_BYTES = 16 * 2 ** 20;

const bytesOf = ({ before }: Change): number => before?.json.length ?? 0;

/** A collection's recent changes, from which watches resume and paged lists look back. */
export class History {
  #changes: Change[] = [];
  #bytes = 0;
  #completeAfter: number;

  constructor(completeAfter: number) {
    this.#completeAfter = completeAfter;
  }

  /** Every change with a later version is still here. */
  get completeAfter(): number {
    return this.#completeAfter;
  }

  get latestVersion(): number {
    return this.#changes.at(-1)?.version ?? this.#completeAfter;
  }

  add(change: Change): void {
    this.#changes.push(change);
    this.#bytes += bytesOf(change);
    if (this.#changes.length <= MAX_CHANGES && this.#bytes <= MAX_BYTES) return;
    // A quarter at a time, so that the copying is rare.
    this.forgetUpTo(this.#changes[this.#changes.length >> 2]?.version ?? change.version);
  }

  /** Oldest first. */
  after(version: number): Change[] {
    return this.#changes.slice(this.#indexAfter(version));
  }

  forgetUpTo(version: number): void {
    for (const change of this.#changes.splice(0, this.#indexAfter(version))) {
      this.#bytes -= bytesOf(change);
      this.#completeAfter = change.version;
    }
  }

  #indexAfter(version: number): number {
    return this.#changes.findLastIndex((change) => change.version <= version) + 1;
  }
}
