import { ApiError } from '#api/errors';
import { messageOf } from '#process/errors';
import type { ProcessContext } from '#process/run';
import { sleepUntilTick } from '#process/tick';
import type { Etcd } from './etcd.ts';
import type { Replica } from './replica.ts';
import type { Transaction } from './transaction.ts';

const MEASURE_EVERY_MS = 2000;
const TIMEOUT_MS = 60_000;
/** Freeing space stalls etcd, so while it stays full this is tried only so often. */
const FREE_SPACE_EVERY_MS = 5000;
/** Space is freed before the quota is reached, so that history alone never fills etcd. */
const FREE_SPACE_AT_SHARE = 0.8;
/** While etcd is less than half full, it is measured again only once this share of the quota has been written. */
const MEASURE_AFTER_SHARE = 0.001;

export interface UpkeepSettings {
  readonly compactionIntervalMs: number;
  readonly quotaBytes: number;
}

/** Keeps etcd small: cuts its history, hands free pages back, and enforces the quota, which nested puts escape. */
export class Upkeep {
  readonly #context: ProcessContext;
  readonly #etcd: Etcd;
  readonly #replica: Replica;
  readonly #settings: UpkeepSettings;
  #sizeBytes = 0;
  #receivedAtMeasureBytes = -Infinity;
  #compactedVersion = 0;
  /** What the next compaction cuts back to: the state at the one before. */
  #mark: { version: number; atMs: number };
  #freed = { atMs: -Infinity, leftBytes: 0 };

  constructor(context: ProcessContext, etcd: Etcd, replica: Replica, settings: UpkeepSettings) {
    this.#context = context;
    this.#etcd = etcd;
    this.#replica = replica;
    this.#settings = settings;
    this.#mark = { version: replica.version, atMs: context.clock.monotonicMs() };
  }

  /** Lists cannot look back past this. */
  get compactedVersion(): number {
    return this.#compactedVersion;
  }

  requireRoomFor({ edits }: Transaction): void {
    const { quotaBytes } = this.#settings;
    if (this.#sizeBytes <= quotaBytes || [...edits.values()].every(({ json }) => !json)) return;
    const message = `etcd is full (${this.#sizeBytes} of ${quotaBytes} bytes): delete objects or raise --etcd-quota-bytes`;
    throw new ApiError(507, 'InsufficientStorage', message);
  }

  async run(): Promise<void> {
    const { clock, log, signal } = this.#context;
    while (!signal.aborted) {
      try {
        await this.#compactIfDue();
        await this.#freeSpaceIfNeeded();
      } catch (error) {
        log.warn(`etcd's upkeep failed: ${messageOf(error)}`);
      }
      await sleepUntilTick(clock, MEASURE_EVERY_MS, signal);
    }
  }

  async #compactIfDue(): Promise<void> {
    const nowMs = this.#context.clock.monotonicMs();
    const { version, atMs } = this.#mark;
    if (nowMs - atMs < this.#settings.compactionIntervalMs) return;
    this.#mark = { version: this.#replica.version, atMs: nowMs };
    this.#compactedVersion = version;
    for (const [, collection] of this.#replica.collections()) collection.history.forgetUpTo(version);
    await this.#compact(this.#replica.versions.revisionOf(version));
  }

  async #freeSpaceIfNeeded(): Promise<void> {
    const { clock, log } = this.#context;
    const { quotaBytes } = this.#settings;
    const writtenBytes = this.#replica.receivedBytes - this.#receivedAtMeasureBytes;
    if (this.#sizeBytes < quotaBytes / 2 && writtenBytes < quotaBytes * MEASURE_AFTER_SHARE) return;
    await this.#measure();
    // When live objects alone are past the mark, freeing helps only once history has eaten half of what is left.
    const markBytes = Math.max(
      quotaBytes * FREE_SPACE_AT_SHARE,
      Math.min(quotaBytes, (this.#freed.leftBytes + quotaBytes) / 2),
    );
    if (this.#sizeBytes <= markBytes || clock.monotonicMs() - this.#freed.atMs < FREE_SPACE_EVERY_MS) return;
    log.warn(`etcd holds ${this.#sizeBytes} of ${quotaBytes} bytes; compacting and defragmenting`);
    await this.#compact(this.#replica.revision);
    await this.#etcd.call(TIMEOUT_MS, ({ maintenance }, options) => maintenance.defragment(options));
    await this.#measure();
    this.#freed = { atMs: clock.monotonicMs(), leftBytes: this.#sizeBytes };
  }

  async #measure(): Promise<void> {
    const { receivedBytes } = this.#replica;
    const { dbSize } = await this.#etcd.call(TIMEOUT_MS, ({ maintenance }, options) => maintenance.status(options));
    this.#receivedAtMeasureBytes = receivedBytes;
    this.#sizeBytes = Number(dbSize);
  }

  async #compact(revision: number): Promise<void> {
    await this.#etcd.call(TIMEOUT_MS, ({ kv }, options) =>
      kv.compact({ revision, physical: true }, options).catch((error: unknown) => {
        // Another apiserver was quicker.
        if (!messageOf(error).includes('has been compacted')) throw error;
      }),
    );
  }
}
