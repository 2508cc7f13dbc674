import { unauthorized } from '#api/errors';
import { flag, type FlagValues } from '#process/flags';
import type { Apiserver } from '../apiserver.ts';
import { andThen, firstAnswer } from '../in-order.ts';
import type { Pipeline } from '../pipeline.ts';
import type { Authenticator, TokenAuthenticator } from './authenticator.ts';
import { bootstrapToken, bootstrapTokenFlags } from './bootstrap-token.ts';
import { clientCertificate } from './client-certificate.ts';
import { credentialFileFlags, passwordFile, tokenFile } from './credential-files.ts';
import { asksToImpersonate, impersonate } from './impersonation.ts';
import { insecurePort, insecurePortFlags } from './insecure-port.ts';
import { oidc, oidcFlags } from './oidc.ts';
import { serviceAccountToken } from './service-account-token.ts';
import { TokenIssuer, tokenIssuerFlags } from './token-issuer.ts';
import { tokenWebhook, tokenWebhookFlags } from './token-webhook.ts';
import { ANONYMOUS, authenticated } from './users.ts';

export const authenticationFlags = {
  'anonymous-auth': flag.boolean(true, 'Serve a request without credentials as system:anonymous'),
  ...insecurePortFlags,
  ...credentialFileFlags,
  ...tokenIssuerFlags,
  ...bootstrapTokenFlags,
  ...oidcFlags,
  ...tokenWebhookFlags,
};

const BEARER = /^bearer +(\S+)/i;

type Authentication = Pick<Pipeline, 'authenticate' | 'reviewToken' | 'tokenIssuer'>;

/** Who is calling? The first authenticator to accept the credentials says. One whose flags are not set is left out. */
export function createAuthentication(
  flags: FlagValues<typeof authenticationFlags>,
  api: Apiserver,
  authorize: Pipeline['authorize'],
): Authentication {
  const tokenIssuer = new TokenIssuer(flags);
  const { apiAudiences } = tokenIssuer;
  const tokenAuthenticators: TokenAuthenticator[] = [
    tokenFile(flags),
    bootstrapToken(flags, api),
    serviceAccountToken(tokenIssuer, api),
    oidc(flags, api),
    tokenWebhook(flags, api),
  ].filter((check) => check !== undefined);

  const reviewToken: Pipeline['reviewToken'] = (token, wanted = apiAudiences) =>
    firstAnswer(tokenAuthenticators, (check) =>
      andThen(check(token, wanted), (identity) => {
        const audiences = wanted.filter((audience) => (identity?.audiences ?? apiAudiences).includes(audience));
        return identity && audiences.length > 0 ? { user: authenticated(identity.user), audiences } : undefined;
      }),
    );

  const bearerToken: Authenticator = ({ headers }) => {
    const token = BEARER.exec(headers.authorization ?? '')?.[1];
    return token ? andThen(reviewToken(token), (identity) => identity?.user) : undefined;
  };

  // Credentials that nobody accepted are a mistake to report, not a way to become anonymous.
  const anonymous: Authenticator = ({ certificate, headers }) =>
    flags['anonymous-auth'] && !certificate && !headers.authorization ? ANONYMOUS : undefined;

  const authenticators: Authenticator[] = [
    clientCertificate(api.clock),
    insecurePort,
    passwordFile(flags),
    bearerToken,
    anonymous,
  ].filter((check) => check !== undefined);

  const authenticate: Pipeline['authenticate'] = (credentials) =>
    andThen(
      firstAnswer(authenticators, (check) => check(credentials)),
      (user) => {
        if (!user) throw unauthorized();
        return asksToImpersonate(credentials.headers) ? impersonate(user, credentials.headers, authorize) : user;
      },
    );

  return { authenticate, reviewToken, tokenIssuer };
}
