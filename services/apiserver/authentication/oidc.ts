import type { JSONWebKeySet, JWTPayload, JWTVerifyGetKey } from 'jose';
import { messageOf, UserError } from '#process/errors';
import { readTextFile } from '#process/files';
import { flag, type FlagValues } from '#process/flags';
import type { Apiserver } from '../apiserver.ts';
import type { User } from '../request.ts';
import { fetchJson } from '../webhooks/fetch-json.ts';
import type { TokenAuthenticator } from './authenticator.ts';

export const oidcFlags = {
  'oidc-issuer-url': flag.optional('The https URL of an OpenID Connect provider whose ID tokens are accepted'),
  'oidc-client-id': flag.optional('The audience that those tokens must have'),
  'oidc-ca-file': flag.optional("The CA of the provider's certificate, if the machine does not trust it"),
  'oidc-username-claim': flag.string('sub', "The claim that is the user's name"),
  'oidc-username-prefix': flag.optional('Put before names. Unless given, ISSUER# for any claim but email. - is none'),
  'oidc-groups-claim': flag.optional("The claim that lists the user's groups"),
  'oidc-groups-prefix': flag.string('', 'Put before groups'),
  'oidc-required-claim': flag.list([], 'KEY=VALUE pairs that a token must have'),
  'oidc-signing-algs': flag.list(['RS256'], 'The accepted signing algorithms'),
};

type Flags = FlagValues<typeof oidcFlags>;

const TIMEOUT_MS = 10_000;
/** A key that the provider has withdrawn is trusted for at most this long while the provider can be reached. */
const KEYS_LIFE_MS = 600_000;
/** Tokens that name unknown keys cannot make the apiserver ask the provider more often than this. */
const MIN_REFETCH_MS = 1000;

export function userOf(claims: JWTPayload, flags: Flags): User | undefined {
  const {
    'oidc-username-claim': nameClaim,
    'oidc-groups-claim': groupsClaim = '',
    'oidc-username-prefix': given,
  } = flags;
  const name = claims[nameClaim];
  const groups: unknown[] = [claims[groupsClaim] ?? []].flat();
  if (typeof name !== 'string' || name === '' || !groups.every((group) => typeof group === 'string')) return undefined;
  if (nameClaim === 'email' && (claims['email_verified'] ?? true) !== true) return undefined;
  const pairs = Object.entries(claims).flatMap(([key, value]) =>
    typeof value === 'string' ? [`${key}=${value}`] : [],
  );
  if (!flags['oidc-required-claim'].every((pair) => pairs.includes(pair))) return undefined;
  const prefix = given === '-' ? '' : (given ?? (nameClaim === 'email' ? '' : `${claims.iss}#`));
  return { name: prefix + name, groups: groups.map((group) => flags['oidc-groups-prefix'] + group) };
}

/** The provider's keys are fetched when a token first needs them, so that start-up never waits for it. */
function providerKeys(issuer: string, ca: string | undefined, { clock, log }: Apiserver): JWTVerifyGetKey {
  let keys: JWTVerifyGetKey = () => Promise.reject(new Error("the provider's keys are not known"));
  let fetching: Promise<void> | undefined;
  let fetchedAtMs = -Infinity;

  async function fetchKeys(): Promise<void> {
    const get = (url: string): Promise<unknown> => fetchJson(new URL(url), { ca }, undefined, TIMEOUT_MS);
    const discovery = (await get(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`)) as Record<
      string,
      string
    >;
    const { issuer: claimed, jwks_uri: keysUrl } = discovery;
    if (claimed !== issuer || !keysUrl?.startsWith('https:'))
      throw new Error('it names another issuer, or no https URL for keys');
    keys = (await import('jose')).createLocalJWKSet((await get(keysUrl)) as JSONWebKeySet);
  }

  async function refreshIfOlderThan(ageMs: number): Promise<void> {
    if (clock.monotonicMs() - fetchedAtMs < ageMs) return;
    fetching ??= fetchKeys()
      .catch((error: unknown) => log.warn(`cannot get the keys of ${issuer}: ${messageOf(error)}`))
      .finally(() => ([fetching, fetchedAtMs] = [undefined, clock.monotonicMs()]));
    await fetching;
  }

  return async (header, token) => {
    await refreshIfOlderThan(KEYS_LIFE_MS);
    try {
      return await keys(header, token);
    } catch {
      await refreshIfOlderThan(MIN_REFETCH_MS);
      return keys(header, token);
    }
  };
}

/** Accepts the ID tokens of one OpenID Connect provider. */
export function oidc(flags: Flags, api: Apiserver): TokenAuthenticator | undefined {
  const { 'oidc-issuer-url': issuer, 'oidc-client-id': audience, 'oidc-ca-file': caFile } = flags;
  if (!issuer && !audience) return undefined;
  if (!issuer?.startsWith('https://') || !audience)
    throw new UserError('OIDC takes both an https --oidc-issuer-url and --oidc-client-id');
  const keys = providerKeys(issuer, caFile && readTextFile(caFile), api);
  const rules = { issuer, audience, algorithms: flags['oidc-signing-algs'], requiredClaims: ['exp'] };

  return async (token) => {
    const { decodeJwt, jwtVerify } = await import('jose');
    try {
      // Somebody else's token must not wait for this provider.
      if (decodeJwt(token).iss !== issuer) return undefined;
      const { payload } = await jwtVerify(token, keys, { ...rules, currentDate: new Date(api.clock.nowMs()) });
      const user = userOf(payload, flags);
      return user && { user };
    } catch (error) {
      api.log.debug(`not an ID token of ${issuer}: ${messageOf(error)}`);
      return undefined;
    }
  };
}
