import { createPrivateKey, randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { replaceFile } from '#process/files';
import { generateKey, keyToPem, selfSign, type Signer, signerOf } from './certificates.ts';

/** Separate, so that a user's certificate opens neither etcd nor NATS, nor lets it speak for others to an APIService. */
export type AuthorityName = 'cluster' | 'etcd' | 'nats' | 'front-proxy';
export type SecretName = 'service-account.key' | 'encryption.key' | 'cluster-ca.key';

export interface Authority extends Signer {
  readonly certificate: string;
}

/** The keys that make a cluster the same cluster from one run to the next. Everything else is issued afresh. */
export interface Keyring {
  readonly authorities: Readonly<Record<AuthorityName, Authority>>;
  readonly secrets: Readonly<Record<SecretName, string>>;
}

/** Reads the keyring in `folder`, and makes whatever it lacks. */
export function loadKeyring(folder: string, nowMs: number): Keyring {
  mkdirSync(folder, { recursive: true, mode: 0o700 });

  function keep(name: string, make: () => string): string {
    const file = join(folder, name);
    if (existsSync(file)) return readFileSync(file, 'utf8');
    const text = make();
    // Half a key, left by a power cut, would be taken for the whole.
    replaceFile(file, text, { flush: true });
    return text;
  }
  const keepKey = (name: string): string => keep(name, () => keyToPem(generateKey()));

  function authority(name: AuthorityName): Authority {
    const signer = signerOf(`pinnace-${name}-ca`, createPrivateKey(keepKey(`${name}-ca.key`)));
    return { ...signer, certificate: keep(`${name}-ca.crt`, () => selfSign(signer, nowMs)) };
  }

  return {
    authorities: {
      cluster: authority('cluster'),
      etcd: authority('etcd'),
      nats: authority('nats'),
      'front-proxy': authority('front-proxy'),
    },
    secrets: {
      'cluster-ca.key': keepKey('cluster-ca.key'),
      'service-account.key': keepKey('service-account.key'),
      'encryption.key': keep('encryption.key', () => `${randomBytes(32).toString('base64')}\n`),
    },
  };
}

export function keyringFiles(folder: string): Record<string, string> {
  return Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')]));
}

export function replaceKeyring(folder: string, files: Readonly<Record<string, string>>): void {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { mode: 0o700 });
  for (const [name, text] of Object.entries(files)) {
    writeFileSync(join(folder, basename(name)), text, { mode: 0o600, flush: true });
  }
}
