import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { messageOf, UserError } from '#process/errors';
import { readTextFile } from '#process/files';
import type { Flags } from '../flags.ts';

export interface Authority {
  /** In PEM. */
  readonly certificate: string;
  readonly key: KeyObject;
}

/** A fault in the files shows at the start, and not when the first request is approved. */
export function readSigningAuthority(flags: Flags): Authority | undefined {
  const [certificateFile, keyFile] = [flags['cluster-signing-cert-file'], flags['cluster-signing-key-file']];
  if (!certificateFile && !keyFile) return undefined;
  if (!certificateFile || !keyFile)
    throw new UserError('--cluster-signing-cert-file and --cluster-signing-key-file go together');
  try {
    const certificate = new X509Certificate(readTextFile(certificateFile));
    const key = createPrivateKey(readTextFile(keyFile));
    if (!certificate.checkPrivateKey(key)) throw new Error("the key is not the certificate's");
    if (key.asymmetricKeyDetails?.namedCurve !== 'prime256v1') throw new Error('the key is not a P-256 key');
    return { certificate: certificate.toString(), key };
  } catch (error) {
    throw new UserError(`cannot sign with ${certificateFile} and ${keyFile}: ${messageOf(error)}`);
  }
}
