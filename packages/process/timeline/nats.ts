// The one file that knows the NATS client library.
import { connect, type NatsConnection, nanos } from 'nats';
import type { TimelineRecord } from './record.ts';

export interface NatsAccess {
  readonly servers: string[];
  readonly caFile: string;
  readonly certFile: string;
  readonly keyFile: string;
}

export interface NatsLink {
  /** Resolves once the server has every payload. */
  publish(subject: string, payloads: string[]): Promise<void>;
  close(): Promise<void>;
}

const CONNECT_TIMEOUT_MS = 2000;
/** A reader notices a silent server by its pings. A writer does by its flush, and spares an idle lab the pings. */
const PING_INTERVAL_MS = { reader: 5000, writer: 120_000 };
const FLUSH_TIMEOUT_MS = 10_000;

const STREAM = 'timeline';
/** Past either limit, the oldest records go. */
const MAX_STREAM_BYTES = 256 * 1024 * 1024;
const MAX_RECORD_AGE_MS = 7 * 86_400_000;

/** A connection does not reconnect: the library would drop what is published meanwhile without saying so. */
function open({ servers, ...tls }: NatsAccess, role: 'reader' | 'writer' = 'reader'): Promise<NatsConnection> {
  const timing = { timeout: CONNECT_TIMEOUT_MS, pingInterval: PING_INTERVAL_MS[role] };
  // The library's own resolver skips /etc/hosts, and would wait for a name server that may be out of reach.
  return connect({ servers, tls, reconnect: false, resolve: false, ...timing });
}

/** Makes the stream that keeps the records, unless it is there. */
export async function createTimelineStream(access: NatsAccess): Promise<void> {
  const connection = await open(access);
  try {
    const { streams } = await connection.jetstreamManager();
    const limits = { max_bytes: MAX_STREAM_BYTES, max_age: nanos(MAX_RECORD_AGE_MS) };
    await streams.add({ name: STREAM, subjects: ['timeline.>'], ...limits });
  } finally {
    await connection.close();
  }
}

export interface Delivery {
  readonly record: TimelineRecord;
  /** The stream held nothing newer when this was sent. */
  readonly isLatest: boolean;
}

/** The `newest` records in the order of arrival, and with `follow` those to come. It throws if the connection is lost. */
export async function* readTimeline(
  access: NatsAccess,
  follow: boolean,
  newest: number = Infinity,
): AsyncGenerator<Delivery> {
  const connection = await open(access);
  try {
    const { state } = await (await connection.jetstreamManager()).streams.info(STREAM);
    if (state.messages === 0 && !follow) return;
    const start = { opt_start_seq: Math.max(1, state.last_seq - newest + 1) };
    const messages = await (await connection.jetstream().consumers.get(STREAM, start)).consume();
    void connection.closed().then(() => messages.stop());
    for await (const message of messages) {
      const isLast = !follow && message.seq >= state.last_seq;
      yield { record: message.json(), isLatest: follow ? message.info.pending === 0 : isLast };
      if (isLast) return;
    }
    throw new Error('the NATS connection closed');
  } finally {
    await connection.close();
  }
}

export async function connectToNats(access: NatsAccess): Promise<NatsLink> {
  const connection = await open(access, 'writer');
  // A flush that is under way when the connection closes is never answered.
  let failFlush: ((error: Error) => void) | undefined;
  void connection.closed().then(() => failFlush?.(new Error('the NATS connection closed')));
  return {
    async publish(subject, payloads) {
      for (const payload of payloads) connection.publish(subject, payload);
      const timer = setTimeout(() => failFlush?.(new Error('NATS does not answer')), FLUSH_TIMEOUT_MS);
      await new Promise<void>((resolve, reject) => {
        failFlush = reject;
        connection.flush().then(resolve, reject);
      }).finally(() => clearTimeout(timer));
    },
    close: () => connection.close(),
  };
}
