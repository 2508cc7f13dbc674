import { randomUUID } from 'node:crypto';
import { badRequest, conflict, invalid, notFound } from '#api/errors';
import { fieldError } from '#api/field-error';
import type { Kind, KubeObject } from '#api/kind';
import { Node, Pod, Secret, ServiceAccount, TokenRequest } from '#api/kinds';
import type { ObjectRef } from '#api/meta';
import { toTime } from '#api/time';
import type { BoundObjectReference } from '#api/types';
import type { Apiserver } from '../apiserver.ts';
import { findCurrent } from '../in-order.ts';
import { defineAction } from '../registry/definition.ts';
import type { NamedObject, TokenClaims } from './token-issuer.ts';
import { serviceAccountUser } from './users.ts';

const DEFAULT_LIFE_SECONDS = 3600;
const MIN_LIFE_SECONDS = 600;
const MAX_LIFE_SECONDS = 2 ** 32;

const named = ({ metadata: { name, uid } }: KubeObject): NamedObject => ({ name, uid });

async function mustGet<T extends KubeObject>(
  { storage }: Apiserver,
  kind: Kind<T>,
  ref: ObjectRef & { uid?: string },
): Promise<T> {
  const get = (): T | undefined =>
    storage.get(kind, { ...ref, namespace: kind.namespaced ? ref.namespace : undefined });
  const exact = (object: T | undefined): T | undefined =>
    !ref.uid || object?.metadata.uid === ref.uid ? object : undefined;
  const object = await findCurrent(storage, () => exact(get()));
  if (object) return object;
  if (!get()) throw notFound(kind, ref.name);
  throw conflict(kind, ref.name, `the UID ${ref.uid} is not the one on record: it may have been deleted and recreated`);
}

async function bindingClaims(
  api: Apiserver,
  { metadata: account }: ServiceAccount,
  { kind, name = '', uid }: BoundObjectReference,
): Promise<Partial<TokenClaims['kubernetes.io']>> {
  const ref = { namespace: account.namespace, name, uid };
  if (kind === 'Secret') return { secret: named(await mustGet(api, Secret, ref)) };
  if (kind === 'Node') return { node: named(await mustGet(api, Node, ref)) };
  if (kind !== 'Pod') throw badRequest(`cannot bind token to object of type ${kind}`);
  const pod = await mustGet(api, Pod, ref);
  const { serviceAccountName, nodeName } = pod.spec;
  if (serviceAccountName !== account.name) {
    throw badRequest(
      `cannot bind token for serviceaccount "${account.name}" to pod running with different serviceaccount name.`,
    );
  }
  const node = nodeName ? { name: nodeName, uid: api.storage.get(Node, { name: nodeName })?.metadata.uid } : undefined;
  return { pod: named(pod), node };
}

/** `serviceaccounts/token`: what `kubectl create token` and the kubelet call. */
export const tokenRequest = defineAction<ServiceAccount, TokenRequest>(
  TokenRequest,
  async ({ apiVersion, kind, spec }, { api, request: { namespace, name }, nowMs, dryRun }) => {
    const { tokenIssuer } = api.pipeline;
    const asked = spec.expirationSeconds ?? DEFAULT_LIFE_SECONDS;
    if (asked < MIN_LIFE_SECONDS || asked > MAX_LIFE_SECONDS) {
      const limit = asked < MIN_LIFE_SECONDS ? 'less than 10 minutes' : 'larger than 2^32 seconds';
      const error = fieldError.invalid('spec.expirationSeconds', asked, `may not specify a duration ${limit}`);
      throw invalid(TokenRequest, name, [error]);
    }
    const account = await mustGet(api, ServiceAccount, { namespace, name });
    const binding = spec.boundObjectRef && (await bindingClaims(api, account, spec.boundObjectRef));
    const expirationSeconds = Math.min(asked, tokenIssuer.maxLifeSeconds);
    const audiences = spec.audiences.length > 0 ? spec.audiences : [...tokenIssuer.apiAudiences];
    const iat = Math.floor(nowMs / 1000);
    const claims: TokenClaims = {
      aud: audiences,
      iat,
      nbf: iat,
      exp: iat + expirationSeconds,
      jti: randomUUID(),
      sub: serviceAccountUser({ namespace, name }).name,
      'kubernetes.io': { namespace, serviceaccount: named(account), ...binding },
    };
    return {
      apiVersion,
      kind,
      metadata: { name, namespace, creationTimestamp: toTime(nowMs) },
      spec: { ...spec, audiences, expirationSeconds },
      status: { token: dryRun ? '' : await tokenIssuer.sign(claims), expirationTimestamp: toTime(claims.exp * 1000) },
    };
  },
);
