import type { ICompare, IRequestOp, ITxnResponse } from 'etcd3';
import { Histogram } from 'prom-client';
import { tooLarge, tooManyRequests, unknownOutcome } from '#api/errors';
import type { Clock } from '#process/clock';
import { type Deferred, deferred } from '#process/deferred';
import { messageOf } from '#process/errors';
import type { Barrier } from './barrier.ts';
import type { Etcd } from './etcd.ts';
import { formGroup, MAX_OPERATIONS } from './group.ts';
import { Proposals } from './proposals.ts';
import type { Replica } from './replica.ts';
import type { Transaction } from './transaction.ts';
import type { Values } from './values.ts';
import { positionOfDelete } from './versions.ts';

const MAX_WAITING_WRITES = 20_000;
/** A proposal that was on its way to a dying leader is never answered. Later groups do not wait for it past this. */
const STALLED_MS = 500;
/** How long a write that nobody waits for may wait for others of its kind. */
const LINGER_MS = 5;

const groupSizes = new Histogram({
  name: 'apiserver_storage_group_writes',
  help: 'How many writes shared an etcd transaction',
  buckets: [1, 4, 16, 64],
});

interface Waiting {
  readonly transaction: Transaction;
  readonly outcome: Deferred<boolean>;
}

export interface CommitterParts {
  readonly etcd: Etcd;
  readonly replica: Replica;
  readonly barrier: Barrier;
  readonly values: Values;
  readonly clock: Clock;
}

/**
 * Group commit. Writes that arrive while etcd is busy with one transaction share the next, each nested with its own
 * compares, and so share its fsync. A lone write goes at once, unless it is `unhurried`.
 */
export class Committer {
  readonly #parts: CommitterParts;
  readonly #proposals: Proposals;
  #waiting: Waiting[] = [];
  #busy = false;

  constructor(parts: CommitterParts) {
    this.#parts = parts;
    this.#proposals = new Proposals(parts.etcd, parts.clock);
  }

  /** Resolves to false if something that the transaction read has changed. Either way, memory then shows the result. */
  commit(transaction: Transaction, unhurried: boolean): Promise<boolean> {
    if (transaction.reads.size >= MAX_OPERATIONS)
      throw tooLarge(`one write may touch ${MAX_OPERATIONS - 1} keys at most`);
    if (this.#waiting.length >= MAX_WAITING_WRITES) throw tooManyRequests('too many writes are waiting for etcd', 1);
    const outcome = deferred<boolean>();
    this.#waiting.push({ transaction, outcome });
    const wake = (): unknown => this.#busy || this.#scheduleGroup();
    if (!unhurried) wake();
    else if (this.#waiting.length === 1) this.#parts.clock.after(LINGER_MS, wake);
    return outcome.promise;
  }

  #scheduleGroup(): void {
    this.#busy = this.#waiting.length > 0;
    // The rest of this turn's requests may still join.
    if (this.#busy) setImmediate(() => void this.#commitNextGroup());
  }

  async #commitNextGroup(): Promise<void> {
    const hopeful = this.#waiting.filter(({ transaction, outcome }) => transaction.isCurrent || outcome.resolve(false));
    const { group, rest } = formGroup(hopeful);
    this.#waiting = rest;
    if (group.length === 0) return this.#scheduleGroup();

    const answered = deferred();
    const cancel = this.#parts.clock.after(STALLED_MS, answered.resolve);
    void answered.promise.then(() => this.#scheduleGroup());
    try {
      const reply = await this.#send(group).finally(() => answered.resolve(cancel()));
      await this.#settle(group, reply);
    } catch (error) {
      for (const { outcome } of group) outcome.reject(error);
    }
  }

  async #send(group: Waiting[]): Promise<ITxnResponse> {
    // A write sent into the dark would have an unknown outcome. One that is held back has a known one.
    if (!this.#proposals.areAnswered) await this.#parts.barrier.pass();
    let position = 0;
    const success = group.map(({ transaction }) => {
      const request = this.#toRequest(transaction, position);
      position += transaction.edits.size;
      return request;
    });
    groupSizes.observe(group.length);
    try {
      return await this.#proposals.send({ success });
    } catch (error) {
      const why = messageOf(error);
      throw /too large|larger than max/.test(why)
        ? tooLarge(why)
        : unknownOutcome(`etcd did not confirm the write (${why})`);
    }
  }

  #toRequest({ reads, edits }: Transaction, firstPosition: number): IRequestOp {
    const { replica, values } = this.#parts;
    const compare = [...reads].map(([etcdKey, { entry }]): ICompare => {
      const revision = entry ? replica.versions.revisionOf(entry.version) : 0;
      return { key: Buffer.from(etcdKey), target: 'Mod', result: 'Equal', mod_revision: revision };
    });
    const success = [...edits].map(([etcdKey, edit], index): IRequestOp => {
      const key = Buffer.from(etcdKey);
      if (!edit.json) return { request_delete_range: { key } };
      return { request_put: { key, value: values.encode(edit, firstPosition + index, edit.json) } };
    });
    return { request_txn: { compare, success } };
  }

  async #settle(group: Waiting[], { header, responses }: ITxnResponse): Promise<void> {
    const { replica } = this.#parts;
    const revision = Number(header.revision);
    const succeeded = responses.map(({ response_txn }) => response_txn.succeeded);
    let slot = 0;
    let position: number | undefined;
    for (const [index, { transaction }] of group.entries()) {
      for (const edit of transaction.edits.values()) {
        if (succeeded[index]) {
          position = edit.json ? slot : positionOfDelete(position);
          edit.version = replica.versions.at(revision, position);
        }
        slot++;
      }
    }
    // What has committed is reported so, even if the watch is in trouble.
    await replica.reached(revision).catch(() => {});
    for (const [index, { outcome }] of group.entries()) outcome.resolve(succeeded[index] ?? false);
  }
}
