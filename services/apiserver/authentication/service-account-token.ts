import type { Kind } from '#api/kind';
import { Node, Pod, Secret, ServiceAccount } from '#api/kinds';
import type { Apiserver } from '../apiserver.ts';
import { ExpiringCache } from '../expiring-cache.ts';
import { andThen, findCurrent } from '../in-order.ts';
import type { MaybePromise } from '../request.ts';
import type { TokenAuthenticator, TokenIdentity } from './authenticator.ts';
import type { NamedObject, TokenClaims, TokenIssuer } from './token-issuer.ts';
import { authenticated, serviceAccountUser } from './users.ts';

const MAX_VERIFIED_TOKENS = 4096;
const REVERIFY_MS = 600_000;
/** A pod that is shutting down still needs its token. One that a finalizer keeps for days must not. */
const DELETION_LEEWAY_MS = 60_000;

interface VerifiedToken extends TokenIdentity {
  readonly claims: TokenClaims;
}

function identify(claims: TokenClaims): VerifiedToken {
  const { namespace, serviceaccount, pod, node } = claims['kubernetes.io'];
  const facts = {
    'credential-id': `JTI=${claims.jti}`,
    'pod-name': pod?.name,
    'pod-uid': pod?.uid,
    'node-name': node?.name,
    'node-uid': node?.uid,
  };
  const extra = Object.fromEntries(
    Object.entries(facts).flatMap(([key, value]) => (value ? [[`authentication.kubernetes.io/${key}`, [value]]] : [])),
  );
  const user = { ...serviceAccountUser({ namespace, name: serviceaccount.name }), uid: serviceaccount.uid, extra };
  return { claims, user: authenticated(user), audiences: claims.aud };
}

/** Accepts a token while it has not expired, and its account and the object that it is bound to still exist. */
export function serviceAccountToken(issuer: TokenIssuer, { storage, clock }: Apiserver): TokenAuthenticator {
  // Only the signature is remembered. The objects are looked up on every request, so a deletion revokes at once.
  const verified = new ExpiringCache<VerifiedToken>(clock, MAX_VERIFIED_TOKENS);

  function exists(kind: Kind, namespace: string | undefined, { name, uid }: NamedObject): boolean {
    const metadata = storage.get(kind, { namespace, name })?.metadata;
    if (!metadata || metadata.uid !== uid) return false;
    const { deletionTimestamp } = metadata;
    return !deletionTimestamp || clock.nowMs() < Date.parse(deletionTimestamp) + DELETION_LEEWAY_MS;
  }

  function isBacked({ namespace, serviceaccount, pod, secret, node }: TokenClaims['kubernetes.io']): boolean {
    if (!exists(ServiceAccount, namespace, serviceaccount)) return false;
    if (pod) return exists(Pod, namespace, pod);
    if (secret) return exists(Secret, namespace, secret);
    return !node || exists(Node, undefined, node);
  }

  function verify(token: string): MaybePromise<VerifiedToken | undefined> {
    return (
      verified.get(token) ??
      issuer.verify(token, clock.nowMs()).then((claims) => claims && verified.set(token, identify(claims), REVERIFY_MS))
    );
  }

  return (token) =>
    andThen(verify(token), (found) => {
      if (!found || clock.nowMs() >= found.claims.exp * 1000) return undefined;
      return findCurrent(storage, () => (isBacked(found.claims['kubernetes.io']) ? found : undefined));
    });
}
