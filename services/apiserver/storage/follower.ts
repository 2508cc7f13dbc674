import type { IKeyValue, IRangeResponse } from 'etcd3';
import { backoffMs } from '#process/backoff';
import { sleep } from '#process/clock';
import { messageOf, UserError } from '#process/errors';
import type { ProcessContext } from '#process/run';
import type { Etcd } from './etcd.ts';
import type { Replica } from './replica.ts';

/** As both ends of a range, this means every key. */
const EVERYTHING = Buffer.of(0);
const KEYS_PER_PAGE = 2000;
const PAGE_TIMEOUT_MS = 30_000;
const RETRY = { firstMs: 10, maxMs: 200 };
/** Quick retries are normal while etcd starts or elects, so only every so many is logged. */
const FAILURES_PER_WARNING = 25;

type Context = Pick<ProcessContext, 'clock' | 'log' | 'signal'>;

/** Repeats something that is safe to repeat until etcd answers it. */
export async function persistently<T>({ clock, log, signal }: Context, attempt: () => Promise<T>): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof UserError) throw error;
      if (failures % FAILURES_PER_WARNING === 0) log.warn(`waiting for etcd: ${messageOf(error)}`);
      // A process that is stopping must not spin, so the signal does not cut this short.
      await sleep(clock, backoffMs(RETRY, failures), signal.aborted ? new AbortController().signal : signal);
    }
  }
}

export async function loadReplica(etcd: Etcd, replica: Replica): Promise<void> {
  const records: IKeyValue[] = [];
  let page: IRangeResponse | undefined;
  let revision = 0;
  do {
    const last = records.at(-1);
    const key = last ? Buffer.concat([last.key, Buffer.of(0)]) : EVERYTHING;
    const range = { key, range_end: EVERYTHING, limit: KEYS_PER_PAGE, revision };
    page = await etcd.call(PAGE_TIMEOUT_MS, ({ kv }, options) => kv.range(range, options));
    revision ||= Number(page.header.revision);
    records.push(...page.kvs);
  } while (page.more);
  replica.load(records, revision);
}

/** Resolves when etcd has compacted what the replica needs next. Any other end is an error. */
function watchFrom(etcd: Etcd, replica: Replica): Promise<void> {
  return etcd.stream(async ({ watchClient }, options, left) => {
    const stream = await watchClient.watch(options);
    const cancel = (): void => stream.cancel();
    left.addEventListener('abort', cancel);
    // Every key, so that every revision arrives and a barrier never waits for one that will not.
    // One revision early, because etcd 3.4 loses a delete from a watch that starts right where it was compacted.
    stream.write({ create_request: { key: EVERYTHING, range_end: EVERYTHING, start_revision: replica.revision } });
    await new Promise<void>((resolve, reject) => {
      stream.on('error', reject).on('end', () => reject(new Error('etcd ended the watch')));
      stream.on('data', ({ events, canceled, cancel_reason, compact_revision }) => {
        if (Number(compact_revision) > 0) resolve();
        else if (canceled) reject(new Error(`etcd cancelled the watch: ${cancel_reason}`));
        else replica.apply(events);
      });
    }).finally(() => {
      left.removeEventListener('abort', cancel);
      cancel();
    });
  });
}

/** Keeps a loaded replica up to date, through the apiserver's one watch, for as long as the process runs. */
export async function followEtcd(context: Context, etcd: Etcd, replica: Replica): Promise<never> {
  for (;;) {
    await persistently(context, () => watchFrom(etcd, replica));
    context.log.warn('etcd has compacted changes that this apiserver missed; loading everything again');
    await persistently(context, () => loadReplica(etcd, replica));
  }
}
