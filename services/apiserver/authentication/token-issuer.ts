import { createHash, createPrivateKey, createPublicKey, type KeyObject } from 'node:crypto';
import { messageOf, UserError } from '#process/errors';
import { readTextFile } from '#process/files';
import { flag, type FlagValues } from '#process/flags';

export const tokenIssuerFlags = {
  'service-account-signing-key-file': flag.required('The P-256 or RSA key that signs service account tokens'),
  'service-account-key-file': flag.list([], 'Further keys whose tokens are accepted, such as the one used before'),
  'service-account-issuer': flag.string('https://kubernetes.default.svc.cluster.local', 'The issuer named in tokens'),
  'service-account-max-token-expiration': flag.duration('0', 'The longest life of a token. 0 is no limit'),
  'api-audiences': flag.list([], 'The audiences that mean this apiserver. Unless given, the issuer'),
};

export interface NamedObject {
  readonly name: string;
  readonly uid?: string;
}

/** What a service account's token says. Times are in seconds. */
export type TokenClaims = {
  readonly aud: string[];
  readonly exp: number;
  readonly iat: number;
  readonly nbf: number;
  readonly jti: string;
  readonly sub: string;
  readonly 'kubernetes.io': {
    readonly namespace: string;
    readonly serviceaccount: NamedObject;
    readonly pod?: NamedObject;
    readonly secret?: NamedObject;
    readonly node?: NamedObject;
  };
};

interface VerificationKey {
  readonly key: KeyObject;
  readonly kid: string;
  readonly alg: string;
}

function readKey(path: string, create: (pem: string) => KeyObject): KeyObject {
  const pem = readTextFile(path);
  try {
    return create(pem);
  } catch (error) {
    throw new UserError(`${path} is not a key in PEM: ${messageOf(error)}`);
  }
}

function readVerificationKey(path: string): VerificationKey {
  const key = readKey(path, createPublicKey);
  const isRsa = key.asymmetricKeyType === 'rsa';
  if (!isRsa && key.asymmetricKeyDetails?.namedCurve !== 'prime256v1') {
    throw new UserError(`${path} must hold a P-256 or an RSA key`);
  }
  const kid = createHash('sha256')
    .update(key.export({ type: 'spki', format: 'der' }))
    .digest('base64url');
  return { key, kid, alg: isRsa ? 'RS256' : 'ES256' };
}

/** Signs service account tokens, which are JWTs, and verifies them. */
export class TokenIssuer {
  readonly name: string;
  readonly apiAudiences: readonly string[];
  readonly maxLifeSeconds: number;
  /** The first is the signing key's. */
  readonly #publicKeys: [VerificationKey, ...VerificationKey[]];
  readonly #signingKey: KeyObject;

  constructor(flags: FlagValues<typeof tokenIssuerFlags>) {
    const signingKeyFile = flags['service-account-signing-key-file'];
    this.name = flags['service-account-issuer'];
    this.apiAudiences = flags['api-audiences'].length > 0 ? flags['api-audiences'] : [this.name];
    this.maxLifeSeconds = flags['service-account-max-token-expiration'] / 1000 || Infinity;
    this.#signingKey = readKey(signingKeyFile, createPrivateKey);
    this.#publicKeys = [
      readVerificationKey(signingKeyFile),
      ...flags['service-account-key-file'].map(readVerificationKey),
    ];
  }

  async sign(claims: TokenClaims): Promise<string> {
    const { SignJWT } = await import('jose');
    const [{ alg, kid }] = this.#publicKeys;
    return new SignJWT(claims).setIssuer(this.name).setProtectedHeader({ alg, kid }).sign(this.#signingKey);
  }

  /** The claims of a token that this issuer signed and that has not expired. */
  async verify(token: string, nowMs: number): Promise<TokenClaims | undefined> {
    const { jwtVerify } = await import('jose');
    for (const { key, alg } of this.#publicKeys) {
      const rules = {
        issuer: this.name,
        algorithms: [alg],
        requiredClaims: ['aud', 'exp', 'kubernetes.io'],
        currentDate: new Date(nowMs),
        // The apiserver that signed it may have a clock that runs ahead of this one's.
        clockTolerance: '1 minute',
      };
      const verified = await jwtVerify<TokenClaims>(token, key, rules).catch(() => undefined);
      if (verified) return verified.payload;
    }
    return undefined;
  }

  /** The public keys, as JSON Web Keys. */
  publicKeys(): { alg: string }[] {
    return this.#publicKeys.map(({ key, kid, alg }) => ({ use: 'sig', kid, alg, ...key.export({ format: 'jwk' }) }));
  }
}
