// The one file that knows the NATS client library.
import { connect } from 'nats';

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
const PING_INTERVAL_MS = 5000;

/** The link does not reconnect: the library would drop what is published meanwhile without saying so. */
export async function connectToNats({ servers, ...tls }: NatsAccess): Promise<NatsLink> {
  const connection = await connect({
    servers,
    tls,
    reconnect: false,
    timeout: CONNECT_TIMEOUT_MS,
    pingInterval: PING_INTERVAL_MS,
  });
  // A flush that is under way when the connection closes is never answered.
  let failFlush: ((error: Error) => void) | undefined;
  void connection.closed().then(() => failFlush?.(new Error('the NATS connection closed')));
  return {
    async publish(subject, payloads) {
      for (const payload of payloads) connection.publish(subject, payload);
      await new Promise<void>((resolve, reject) => {
        failFlush = reject;
        connection.flush().then(resolve, reject);
      });
    },
    close: () => connection.close(),
  };
}
