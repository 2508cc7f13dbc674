import { UserError } from '#process/errors';
import type { Etcd } from './etcd.ts';
import { baseAfterRestore, Versions } from './versions.ts';

/** The layout of keys and values. A change to either needs a new number and a migration from the old. */
const FORMAT_VERSION = 1;
const TIMEOUT_MS = 5000;

const FORMAT_KEY = Buffer.from('/pinnace/format');

interface Format {
  readonly version: number;
  readonly base: number;
}

/** Checks that this build can read what is in etcd, and marks an empty etcd as its own. */
export async function openFormat(etcd: Etcd, restoredAtSeconds: number): Promise<Versions> {
  for (;;) {
    const [record] = (await etcd.call(TIMEOUT_MS, ({ kv }, options) => kv.range({ key: FORMAT_KEY }, options))).kvs;
    const stored = record && (JSON.parse(record.value.toString()) as Format);
    if (stored && stored.version !== FORMAT_VERSION) {
      throw new UserError(
        `etcd holds format ${stored.version} and this Pinnace reads ${FORMAT_VERSION}: upgrade Pinnace`,
      );
    }
    const base = Math.max(stored?.base ?? 0, baseAfterRestore(restoredAtSeconds));
    if (base === stored?.base) return new Versions(base);

    const value = Buffer.from(JSON.stringify({ version: FORMAT_VERSION, base } satisfies Format));
    const compare = [
      { key: FORMAT_KEY, target: 'Mod', result: 'Equal', mod_revision: record?.mod_revision ?? 0 } as const,
    ];
    const success = [{ request_put: { key: FORMAT_KEY, value } }];
    const { succeeded } = await etcd.call(TIMEOUT_MS, ({ kv }, options) => kv.txn({ compare, success }, options));
    if (succeeded) return new Versions(base);
  }
}
