import { promisify } from 'node:util';
import { unavailable, unknownOutcome } from '#api/errors';
import { type Clock, sleep } from '#process/clock';
import type { Reloadable } from '#process/reloads';
import type { TokenBucket } from '#process/token-bucket';
import { APISERVER_NAME } from '#rpc/api-service';
import { dial } from '#rpc/channel';
import type { TlsIdentity } from '#rpc/identity';
import { type Call, type Reply, Session } from './session.ts';

export interface ConnectionOptions {
  readonly addresses: readonly string[];
  readonly identity: Reloadable<TlsIdentity>;
  readonly clock: Clock;
  /** Spaces calls out. Leases never wait for it, since a late one looks like a death. */
  readonly rateLimit?: TokenBucket;
}

/** With other apiservers to try, one gets this long to accept. It doubles with each round, for a busy machine's sake. */
const FIRST_DIAL_MS = 400;
const MAX_DIAL_MS = 5000;
const REDIAL_PAUSE_MS = 20;
/** A process usually starts together with the apiserver, so its first dials do not back off. */
const EAGER = { 'grpc.initial_reconnect_backoff_ms': 20, 'grpc.max_reconnect_backoff_ms': 20 };
const EAGER_DIALS = 2;

/** Keeps a session with one of the apiservers, and moves to the next when that one fails or falls silent. */
export class Connection {
  readonly #options: ConnectionOptions;
  readonly #closing = new AbortController();
  readonly #lossListeners = new Set<() => void>();
  #session: Promise<Session> | undefined;
  #open: { session: Session; identity: TlsIdentity } | undefined;
  #dials = 0;

  constructor(options: ConnectionOptions) {
    this.#options = options;
  }

  /** Resolves when an apiserver has accepted, however long that takes. */
  session(): Promise<Session> {
    // The apiserver refuses a connection's calls once the certificate that opened it has expired.
    if (this.#open && this.#open.identity !== this.#options.identity.current) {
      this.#open.session.end('the certificate was renewed');
    }
    return (this.#session ??= this.#dialUntilAccepted());
  }

  /** A separate connection, to one of the apiservers alone. */
  onlyTo(address: string): Connection {
    return new Connection({ ...this.#options, addresses: [address] });
  }

  /** Sends a call once. Whether to repeat it is for the caller to judge, since a lost reply may hide a write. */
  call(call: Call, timeoutMs: number): Promise<Reply> {
    const { clock, rateLimit } = this.#options;
    const waitMs = rateLimit && call.resource !== 'leases' ? rateLimit.reserve() : 0;
    return waitMs > 0
      ? sleep(clock, waitMs, this.#closing.signal).then(() => this.#send(call, timeoutMs))
      : this.#send(call, timeoutMs);
  }

  #send(call: Call, timeoutMs: number): Promise<Reply> {
    const { clock, addresses } = this.#options;
    return new Promise((resolve, reject) => {
      let sentOn: Session | undefined;
      let timedOut = false;
      const cancel = clock.after(timeoutMs, () => {
        timedOut = true;
        const why = `no apiserver answered within ${timeoutMs} ms`;
        reject(sentOn ? unknownOutcome(why) : unavailable(why));
        // Leaving the only apiserver would add the cost of reconnecting to whatever slows it down.
        if (addresses.length > 1) sentOn?.end(why);
      });
      this.session()
        .then(async (session) => {
          sentOn = session;
          if (!timedOut) resolve(await session.call(call));
        })
        .catch(reject)
        .finally(cancel);
    });
  }

  /** `listener` runs each time that a session is lost. */
  onLoss(listener: () => void): void {
    this.#lossListeners.add(listener);
  }

  close(): void {
    this.#closing.abort();
    this.#session?.then(
      (session) => session.end('the client was closed'),
      () => {},
    );
  }

  async #dialUntilAccepted(): Promise<Session> {
    const { addresses, clock } = this.#options;
    const { signal } = this.#closing;
    const isFirstSession = this.#dials === 0;
    for (let tries = 0; !signal.aborted; tries++) {
      if (this.#dials > 0) await sleep(clock, REDIAL_PAUSE_MS, signal);
      const identity = this.#options.identity.current;
      const pace = isFirstSession && tries < EAGER_DIALS ? EAGER : undefined;
      const channel = dial(addresses[this.#dials++ % addresses.length] ?? '', identity, APISERVER_NAME, pace);
      const limitMs = Math.min(MAX_DIAL_MS, FIRST_DIAL_MS * 2 ** Math.floor(tries / addresses.length));
      try {
        await promisify(channel.waitForReady.bind(channel))(clock.nowMs() + limitMs);
        this.#open = { session: new Session(channel, () => this.#lose()), identity };
        return this.#open.session;
      } catch {
        channel.close();
      }
    }
    throw unavailable('the client was closed');
  }

  #lose(): void {
    this.#session = undefined;
    this.#open = undefined;
    for (const listener of this.#lossListeners) listener();
  }
}
