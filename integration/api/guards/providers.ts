// The files and servers that the optional mechanisms consult, and the flags that upstream and Pinnace both take for them.
import { generateKeyPairSync, type KeyObject } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { SignJWT } from 'jose';
import type { SubjectAccessReviewSpec } from '#api/types';
import type { Flags } from '#lab/plan/recipe';
import type { JsonServer } from '../../support/json-server.ts';

function fail(): never {
  throw new Error('the webhook is broken');
}

export const generateProviderKey = (): KeyObject => generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey;

export class Providers {
  readonly reviewedTokens: string[] = [];
  readonly #server: JsonServer;
  readonly #folder = mkdtempSync(join(tmpdir(), 'pinnace-guards-'));
  readonly #key = generateProviderKey();

  constructor(server: JsonServer) {
    this.#server = server;
  }

  file(name: string, content: string | object): string {
    writeFileSync(join(this.#folder, name), typeof content === 'string' ? content : JSON.stringify(content));
    return join(this.#folder, name);
  }

  flags(eventLimits: object[]): Flags {
    const images = this.#webhook('images', ({ containers: [{ image } = {}] }: { containers: { image?: string }[] }) =>
      image === 'broken' ? fail() : { allowed: image !== 'banned', reason: 'banned' },
    );
    const limits = {
      apiVersion: 'eventratelimit.admission.k8s.io/v1alpha1',
      kind: 'Configuration',
      limits: eventLimits,
    };
    return {
      'token-auth-file': this.file('tokens.csv', 'sesame,tina,1,"a,b"\r\n\r\n'),
      'oidc-issuer-url': this.#server.url,
      'oidc-client-id': 'kubernetes',
      'oidc-ca-file': this.file('ca.crt', this.#server.ca),
      'oidc-groups-claim': 'groups',
      'authentication-token-webhook-config-file': this.#webhook('tokens', ({ token }: { token: string }) => {
        this.reviewedTokens.push(token);
        return token === 'broken' ? fail() : { authenticated: token === 'vouched', user: { username: 'wendy' } };
      }),
      'authorization-mode': 'Node,RBAC,Webhook,ABAC',
      'authorization-policy-file': resolve('examples/access/abac-policy.jsonl'),
      'authorization-webhook-config-file': this.#webhook(
        'access',
        ({ user, resourceAttributes: { name } = {} }: SubjectAccessReviewSpec) =>
          name === 'broken' ? fail() : { allowed: user === 'walter', denied: name === 'vetoed' },
      ),
      'admission-control-config-file': this.file('admission.yaml', {
        apiVersion: 'apiserver.config.k8s.io/v1',
        kind: 'AdmissionConfiguration',
        plugins: [
          { name: 'ImagePolicyWebhook', configuration: { imagePolicy: { kubeConfigFile: images, retryBackoff: 1 } } },
          { name: 'EventRateLimit', path: this.file('events.yaml', limits) },
        ],
      }),
    };
  }

  /** Until this, the identity provider is down. */
  publishKeys(): void {
    const { handlers, url } = this.#server;
    const { kty, n, e } = this.#key.export({ format: 'jwk' });
    handlers.set('/keys', () => ({ keys: [{ kty, n, e }] }));
    handlers.set('/.well-known/openid-configuration', () => ({ issuer: url, jwks_uri: `${url}/keys` }));
  }

  /** Olga's, unless `claims` say otherwise. */
  idToken(claims: object = {}, key: KeyObject = this.#key): Promise<string> {
    return new SignJWT({ iss: this.#server.url, aud: 'kubernetes', sub: 'olga', groups: ['ops'], exp: 4e9, ...claims })
      .setProtectedHeader({ alg: 'RS256' })
      .sign(key);
  }

  close(): void {
    this.#server.close();
    rmSync(this.#folder, { recursive: true });
  }

  #webhook<Spec>(name: string, answer: (spec: Spec) => object): string {
    const { handlers, url, ca } = this.#server;
    handlers.set(`/${name}`, ({ apiVersion, kind, spec }: { apiVersion: string; kind: string; spec: Spec }) => ({
      apiVersion,
      kind,
      status: answer(spec),
    }));
    return this.file(name, {
      clusters: [{ name, cluster: { server: `${url}/${name}`, 'certificate-authority-data': btoa(ca) } }],
      contexts: [{ name, context: { cluster: name } }],
      'current-context': name,
    });
  }
}
