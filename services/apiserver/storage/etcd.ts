import { type CallOptions, InterceptingCall, type Interceptor } from '@grpc/grpc-js';
import { noop } from 'cockatiel';
import { Etcd3, type IOptions, type IResponseHeader } from 'etcd3';
import type { Clock } from '#process/clock';
import { messageOf } from '#process/errors';
import type { Reloadable } from '#process/reloads';
import { CHANNEL_OPTIONS } from '#rpc/channel';
import type { TlsIdentity } from '#rpc/identity';

/** Every member's certificate has this name. */
const ETCD_NAME = 'etcd';

/** A key that nobody writes. */
const ABSENT_KEY = Buffer.from('/');

/** Without this, a member that is cut off from the others keeps a watch open and silent. */
const requireLeader: Interceptor = (options, nextCall) =>
  new InterceptingCall(nextCall(options), {
    start(metadata, listener, next) {
      metadata.set('hasleader', 'true');
      next(metadata, listener);
    },
  });

interface Member {
  readonly client: Etcd3;
  readonly identity: TlsIdentity;
  readonly left: AbortController;
}

/** Talks to one member of etcd at a time, and moves to the next when that one fails. It never repeats a call. */
export class Etcd {
  readonly #servers: readonly string[];
  readonly #options: Omit<IOptions, 'hosts'>;
  readonly #identity: Reloadable<TlsIdentity>;
  readonly #clock: Clock;
  #moves = 0;
  #member: Member;
  #healthy = false;

  constructor(servers: readonly string[], identity: Reloadable<TlsIdentity>, clock: Clock) {
    this.#servers = servers;
    this.#identity = identity;
    this.#clock = clock;
    this.#options = {
      grpcOptions: {
        ...CHANNEL_OPTIONS,
        'grpc.ssl_target_name_override': ETCD_NAME,
        // etcd hangs up on a client that pings more often than every five seconds.
        'grpc.keepalive_time_ms': 10_000,
      },
      // By default etcd3 repeats a failed transaction, and would then report a committed create as a conflict.
      faultHandling: { global: noop, host: () => noop },
    };
    this.#member = this.#connect();
  }

  /** Whether there is another member to turn to. */
  get hasAlternatives(): boolean {
    return this.#servers.length > 1;
  }

  /** Whether the latest call was answered. */
  get healthy(): boolean {
    return this.#healthy;
  }

  async call<T>(timeoutMs: number, send: (client: Etcd3, options: CallOptions) => Promise<T>): Promise<T> {
    const member = this.#member;
    try {
      const reply = await send(member.client, { deadline: this.#clock.nowMs() + timeoutMs });
      this.#healthy = true;
      return reply;
    } catch (error) {
      // A member that says so has come through an election, and the next in turn may be the one that was lost.
      if (!messageOf(error).includes('leader changed')) this.#leave(member.client);
      throw error;
    }
  }

  /** The latest revision and term, as a quorum confirms them. */
  async probe(timeoutMs: number): Promise<IResponseHeader> {
    const { header } = await this.call(timeoutMs, ({ kv }, options) => kv.range({ key: ABSENT_KEY }, options));
    return header;
  }

  /** `follow` runs until it fails, or until `left` says that other calls have given up on the member. */
  async stream(follow: (client: Etcd3, options: CallOptions, left: AbortSignal) => Promise<void>): Promise<void> {
    const { client, left } = this.#member;
    try {
      await follow(client, { interceptors: [requireLeader] }, left.signal);
    } finally {
      this.#leave(client);
    }
  }

  #leave(failed: Etcd3): void {
    if (failed !== this.#member.client) return;
    this.#healthy = false;
    // etcd looks at a certificate only in the handshake, so a renewed one can wait until now.
    if (!this.hasAlternatives && this.#member.identity === this.#identity.current) return;
    const { client, left } = this.#member;
    this.#moves++;
    this.#member = this.#connect();
    left.abort();
    client.close();
  }

  #connect(): Member {
    const hosts = this.#servers[this.#moves % this.#servers.length] ?? '';
    const identity = this.#identity.current;
    const credentials = { rootCertificate: identity.ca, certChain: identity.cert, privateKey: identity.key };
    return { client: new Etcd3({ ...this.#options, hosts, credentials }), identity, left: new AbortController() };
  }
}
