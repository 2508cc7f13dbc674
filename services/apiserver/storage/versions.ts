const POSITIONS = 256;

/** No change has this position, so it stands for "after everything in the revision". */
export const END_OF_REVISION = POSITIONS - 1;

/**
 * Many writes share one etcd revision, yet each needs a resourceVersion of its own.
 * So a version is `(base + revision) × 256 + position`, where the position counts the keys of the group commit.
 */
export class Versions {
  readonly #base: number;

  constructor(base: number) {
    this.#base = base;
  }

  at(revision: number, position: number): number {
    return (this.#base + revision) * POSITIONS + position;
  }

  revisionOf(version: number): number {
    return Math.floor(version / POSITIONS) - this.#base;
  }
}

/** A put stores its position. A delete has no value to store one in, so it takes the one after the change before it. */
export const positionOfDelete = (previousPosition: number | undefined): number => (previousPosition ?? -1) + 1;

const EPOCH_SECONDS = Date.UTC(2025, 0) / 1000;
const MAX_MEAN_REVISIONS_PER_SECOND = 2 ** 14;

/**
 * A restore turns etcd's revision back. A base that grows with the time of the restore, faster than any etcd commits,
 * keeps every new version above every old one, even when one snapshot is restored twice. It fits a double until 2093.
 */
export const baseAfterRestore = (restoredAtSeconds: number): number =>
  Math.max(0, restoredAtSeconds - EPOCH_SECONDS) * MAX_MEAN_REVISIONS_PER_SECOND;
