import { sameJson } from '#api/equal';
import { hasReason } from '#api/errors';
import { Pod } from '#api/kinds';
import { describeObject } from '#api/meta';
import { isPodFinished } from '#api/pod-state';
import type { PodStatus } from '#api/types';
import { type Backoff, backoffMs } from '#process/backoff';
import { sleep } from '#process/clock';
import { messageOf } from '#process/errors';
import type { NodeContext } from '../context.ts';

const RETRY: Backoff = { firstMs: 50, maxMs: 2000 };

/**
 * Brings one pod's object in the API up to date, one write at a time, without ever holding up the pod itself.
 * It compares with the stored status each time, so it also undoes what others got wrong while the node was silent.
 */
export class StatusWriter {
  readonly #context: NodeContext;
  readonly #onSettled: () => void;
  #record: Pod | undefined;
  #isWriting = false;
  #failures = 0;
  /** The last status sent and the version that it gave. The apiserver may spell the same status differently. */
  #sent: { status: PodStatus; version: string } | undefined;
  /** A version known to be out of date. The watch will bring the next. */
  #outdatedVersion: string | undefined;

  constructor(context: NodeContext, onSettled: () => void) {
    this.#context = context;
    this.#onSettled = onSettled;
  }

  /** The latest copy of the object: the pod itself, or a static pod's mirror. */
  get record(): Pod | undefined {
    return this.#record;
  }

  /** A write's reply can overtake the watch, so an older copy is ignored. */
  track(record: Pod | undefined): void {
    const known = this.#record?.metadata;
    const isOlder =
      known?.uid === record?.metadata.uid && Number(record?.metadata.resourceVersion) < Number(known?.resourceVersion);
    if (!isOlder) this.#record = record;
  }

  /** Once a deleted pod's final status is stored and `isTornDown`, the object is let go. */
  report(status: PodStatus, isTornDown: boolean): void {
    const record = this.#record;
    if (record === undefined || this.#isWriting) return;
    const { resourceVersion, deletionGracePeriodSeconds } = record.metadata;
    if (resourceVersion === this.#outdatedVersion) return;
    const stored = this.#sent?.version === resourceVersion ? this.#sent.status : record.status;
    if (!sameJson(stored, status)) void this.#write(record, () => this.#putStatus(record, status));
    else if (isTornDown && isPodFinished(record) && deletionGracePeriodSeconds)
      void this.#write(record, () => this.#delete(record));
  }

  async #putStatus(record: Pod, status: PodStatus): Promise<void> {
    const written = await this.#context.client.updateStatus(Pod, record, status);
    this.#sent = { status, version: written.metadata.resourceVersion };
    if (this.#record?.metadata.uid === written.metadata.uid) this.track(written);
  }

  async #delete({ metadata }: Pod): Promise<void> {
    await this.#context.client.delete(Pod, metadata, { gracePeriodSeconds: 0 });
    this.#outdatedVersion = metadata.resourceVersion;
  }

  async #write(record: Pod, write: () => Promise<void>): Promise<void> {
    const { clock, log, signal } = this.#context;
    this.#isWriting = true;
    try {
      await write();
      this.#failures = 0;
    } catch (error) {
      if (hasReason(error, 'Conflict', 'NotFound')) this.#outdatedVersion = record.metadata.resourceVersion;
      else {
        log.warn(`cannot report on ${describeObject(record)}: ${messageOf(error)}`);
        await sleep(clock, backoffMs(RETRY, ++this.#failures), signal);
      }
    }
    this.#isWriting = false;
    this.#onSettled();
  }
}
