import type { HttpReply, Route } from '../rest/exchange.ts';
import type { TokenIssuer } from './token-issuer.ts';

const KEYS_PATH = '/openid/v1/jwks';

/** Publishes the issuer's public keys the way an OpenID provider does, so that other systems can verify its tokens. */
export function issuerDiscovery(issuer: TokenIssuer): Route {
  const keys = issuer.publicKeys();
  const configuration = {
    issuer: issuer.name,
    jwks_uri: issuer.name.replace(/\/$/, '') + KEYS_PATH,
    response_types_supported: ['id_token'],
    subject_types_supported: ['public'],
    id_token_signing_alg_values_supported: [...new Set(keys.map(({ alg }) => alg))],
  };
  const documents = new Map<string, HttpReply>([
    ['/.well-known/openid-configuration', { body: JSON.stringify(configuration) }],
    [KEYS_PATH, { contentType: 'application/jwk-set+json', body: JSON.stringify({ keys }) }],
  ]);
  return ({ path }) => documents.get(path.replace(/\/$/, ''));
}
