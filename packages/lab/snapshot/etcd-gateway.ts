// A snapshot holds etcd's keys and not its database file. So it fits any version of etcd and any number of members,
// and restoring it needs no further program.
import { UserError } from '#process/errors';
import { issue } from '../pki/certificates.ts';
import type { Keyring } from '../pki/keyring.ts';
import { AdminApi } from '../supervisor/admin-api.ts';
import type { EtcdPair } from './file.ts';

/** A value can have megabytes, and a page is one string. */
const PAGE_KEYS = 64;
/** Each key has a put of its own, and so a version of its own. Puts that arrive together share a write to disk. */
const PUTS_AT_ONCE = 32;
const NUL = Buffer.of(0);

interface Page {
  readonly header: { readonly revision: string };
  readonly kvs?: EtcdPair[];
  readonly more?: boolean;
}

/** One etcd member, through its JSON gateway. */
export class EtcdGateway {
  readonly #api: AdminApi;

  /** The first of the members that has a quorum behind it. */
  static async find(addresses: readonly string[], keyring: Keyring, nowMs: number): Promise<EtcdGateway | undefined> {
    const authority = keyring.authorities.etcd;
    const { certificate: cert, key } = issue(authority, { user: 'snapshot', usages: ['client'] }, nowMs);
    for (const address of addresses) {
      const api = new AdminApi(`https://${address}`, { ca: authority.certificate, cert, key });
      const { code } = await api.send('POST', '/v3/kv/range', { key: NUL.toString('base64') });
      if (code === 200) return new EtcdGateway(api);
    }
    return undefined;
  }

  private constructor(api: AdminApi) {
    this.#api = api;
  }

  /** Every key, as of one revision. */
  async *readAll(): AsyncGenerator<EtcdPair> {
    let from = NUL;
    let revision: string | undefined;
    for (;;) {
      const range = { key: from.toString('base64'), range_end: NUL.toString('base64'), limit: PAGE_KEYS, revision };
      const { header, kvs = [], more } = await this.#call<Page>('range', range);
      yield* kvs;
      const last = kvs.at(-1);
      if (!more || !last) return;
      revision ??= header.revision;
      from = Buffer.concat([Buffer.from(last.key, 'base64'), NUL]);
    }
  }

  async putAll(pairs: AsyncIterable<EtcdPair>): Promise<void> {
    const putEach = async (): Promise<void> => {
      for await (const pair of pairs) await this.#call('put', pair);
    };
    await Promise.all(Array.from({ length: PUTS_AT_ONCE }, putEach));
  }

  async #call<T>(verb: string, request: object): Promise<T> {
    const { code, body } = await this.#api.send('POST', `/v3/kv/${verb}`, request);
    if (code !== 200) throw new UserError(`etcd refused a ${verb}: ${body}`);
    return JSON.parse(body) as T;
  }
}
