import { createSecureContext } from 'node:tls';
import { readTextFile } from '#process/files';
import type { Reloadable, Reloads } from '#process/reloads';

/** One side of mutual TLS, as PEM: whom it trusts, and who it is. */
export interface TlsIdentity {
  readonly ca: Buffer;
  readonly cert: Buffer;
  readonly key: Buffer;
}

/** An identity that can be renewed while the process runs. A key that is not the certificate's is not taken up. */
export const followIdentity = (reloads: Reloads, read: () => TlsIdentity): Reloadable<TlsIdentity> =>
  reloads.follow(read, createSecureContext);

export function followIdentityFiles(
  reloads: Reloads,
  caFile: string,
  certFile: string,
  keyFile: string,
): Reloadable<TlsIdentity> {
  const read = (path: string): Buffer => Buffer.from(readTextFile(path));
  return followIdentity(reloads, () => ({ ca: read(caFile), cert: read(certFile), key: read(keyFile) }));
}
