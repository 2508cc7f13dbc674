import { createSecureContext, type SecureContext } from 'node:tls';
import { Secret } from '#api/kinds';
import { refOfKey } from '#api/meta';
import { inform } from '#client/informers';
import type { WatchContext } from '#client/watcher';
import { messageOf } from '#process/errors';
import { findSecret } from './routing.ts';

interface Watched {
  readonly stop: AbortController;
  context?: SecureContext;
}

/** The certificates that Ingresses name. Each Secret is watched by itself, so that no other comes to this node. */
export class Certificates {
  readonly #context: WatchContext;
  readonly #watched = new Map<string, Watched>();
  #secretsByHost: ReadonlyMap<string, string> = new Map();

  constructor(context: WatchContext) {
    this.#context = context;
  }

  forHost(host: string): SecureContext | undefined {
    return this.#watched.get(findSecret(this.#secretsByHost, host) ?? '')?.context;
  }

  use(secretsByHost: ReadonlyMap<string, string>): void {
    this.#secretsByHost = secretsByHost;
    const wanted = new Set(secretsByHost.values());
    for (const key of wanted) if (!this.#watched.has(key)) this.#watched.set(key, this.#watch(key));
    for (const [key, { stop }] of this.#watched) if (!wanted.has(key) && this.#watched.delete(key)) stop.abort();
  }

  #watch(key: string): Watched {
    const { namespace, name } = refOfKey(key);
    const watched: Watched = { stop: new AbortController() };
    const selection = { namespace, fieldSelector: `metadata.name=${name}` };
    inform({ ...this.#context, signal: watched.stop.signal }, Secret, selection).onChange((secret) => {
      const file = (entry: string): Buffer => Buffer.from(secret?.data?.[entry] ?? '', 'base64');
      try {
        watched.context = secret && createSecureContext({ cert: file('tls.crt'), key: file('tls.key') });
      } catch (error) {
        this.#context.log.warn(`Secret ${key} has no usable tls.crt and tls.key: ${messageOf(error)}`);
      }
    });
    return watched;
  }
}
