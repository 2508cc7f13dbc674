import { ServiceAccount } from '#api/kinds';
import type { Pod, ServiceAccountTokenProjection, TokenRequest } from '#api/types';
import type { NodeContext } from '../context.ts';

const DEFAULT_LIFE_SECONDS = 3600;
const RENEW_AT_FRACTION = 0.8;
const MAX_RENEWAL_INTERVAL_MS = 24 * 3_600_000;

/** One pod's service account tokens. They are bound to the pod, so they stop working when it is gone. */
export class PodTokens {
  readonly #context: NodeContext;
  readonly #tokens = new Map<string, { token: string; renewAtMs: number }>();

  constructor(context: NodeContext) {
    this.#context = context;
  }

  /** Infinity if there are none. */
  get nextRenewalAtMs(): number {
    return Math.min(...[...this.#tokens.values()].map(({ renewAtMs }) => renewAtMs));
  }

  async get({ metadata, spec }: Pod, projection: ServiceAccountTokenProjection): Promise<string> {
    const { client, clock } = this.#context;
    const { audience, expirationSeconds = DEFAULT_LIFE_SECONDS } = projection;
    const key = `${expirationSeconds}/${audience}`;
    const held = this.#tokens.get(key);
    if (held && clock.nowMs() < held.renewAtMs) return held.token;
    const boundObjectRef = { apiVersion: 'v1', kind: 'Pod', name: metadata.name, uid: metadata.uid };
    const { value } = await client.call<TokenRequest>({
      verb: 'create',
      kind: ServiceAccount,
      subresource: 'token',
      namespace: metadata.namespace,
      name: spec.serviceAccountName ?? 'default',
      body: {
        apiVersion: 'authentication.k8s.io/v1',
        kind: 'TokenRequest',
        spec: { audiences: audience ? [audience] : [], expirationSeconds, boundObjectRef },
      },
    });
    const { token, expirationTimestamp } = value.status;
    const lifeMs = Date.parse(expirationTimestamp ?? '') - clock.nowMs();
    const renewAtMs = clock.nowMs() + Math.min(MAX_RENEWAL_INTERVAL_MS, lifeMs * RENEW_AT_FRACTION);
    this.#tokens.set(key, { token, renewAtMs });
    return token;
  }
}
