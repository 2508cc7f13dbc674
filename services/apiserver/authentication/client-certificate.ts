import type { X509Certificate } from 'node:crypto';
import type { Clock } from '#process/clock';
import type { User } from '../request.ts';
import type { Authenticator } from './authenticator.ts';
import { authenticated } from './users.ts';

interface Holder {
  readonly user: User | undefined;
  readonly expiresAtMs: number;
}

function holderOf(certificate: X509Certificate): Holder {
  // Unlike `certificate.subject`, the legacy form has its values unescaped.
  const subject: { CN?: string | string[]; O?: string | string[] } | undefined = certificate.toLegacyObject().subject;
  const name = [subject?.CN ?? []].flat().at(-1);
  const fingerprint = certificate.fingerprint256.replaceAll(':', '').toLowerCase();
  const extra = { 'authentication.kubernetes.io/credential-id': [`X509SHA256=${fingerprint}`] };
  return {
    user: name ? authenticated({ name, groups: [subject?.O ?? []].flat(), extra }) : undefined,
    expiresAtMs: Date.parse(certificate.validTo),
  };
}

/** The common name is the user, and the organizations are the groups. TLS has already verified the signature. */
export function clientCertificate(clock: Clock): Authenticator {
  const holders = new WeakMap<X509Certificate, Holder>();
  return ({ certificate }) => {
    if (!certificate || certificate === 'untrusted') return undefined;
    let holder = holders.get(certificate);
    if (!holder) holders.set(certificate, (holder = holderOf(certificate)));
    // A connection can outlive the certificate that opened it.
    return clock.nowMs() <= holder.expiresAtMs ? holder.user : undefined;
  };
}
