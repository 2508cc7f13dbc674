import { createHmac } from 'node:crypto';
import { BOOTSTRAP_SECRET_TYPE, type BootstrapToken, readBootstrapSecret } from '#api/bootstrap-token';
import { sameJson } from '#api/equal';
import { ConfigMap, Secret } from '#api/kinds';
import { lookUp } from '#api/meta';
import { type Plan, remove, update } from '#client/plan';
import { type Controller, planEach } from '../controller.ts';

const TOKENS = { namespace: 'kube-system', fieldSelector: `type=${BOOTSTRAP_SECRET_TYPE}` };
const CLUSTER_INFO = { namespace: 'kube-public', fieldSelector: 'metadata.name=cluster-info' };
const SIGNATURE_PREFIX = 'jws-kubeconfig-';

/** A JSON Web Signature without its payload. */
function sign(payload: string, { id, secret }: BootstrapToken): string {
  const [header, body] = [JSON.stringify({ alg: 'HS256', kid: id }), payload].map((text) =>
    Buffer.from(text).toString('base64url'),
  );
  return `${header}..${createHmac('sha256', secret).update(`${header}.${body}`).digest('base64url')}`;
}

export function planSignatures(info: ConfigMap, secrets: readonly Secret[], nowMs: number): Plan<ConfigMap> {
  const kubeconfig = lookUp(info.data, 'kubeconfig');
  if (kubeconfig === undefined) return {};
  const tokens = secrets
    .flatMap((secret) => readBootstrapSecret(secret) ?? [])
    .filter(({ usages, expiresAtMs }) => usages.includes('signing') && expiresAtMs > nowMs);
  const data = Object.fromEntries([
    ...Object.entries(info.data ?? {}).filter(([key]) => !key.startsWith(SIGNATURE_PREFIX)),
    ...tokens.map((token) => [SIGNATURE_PREFIX + token.id, sign(kubeconfig, token)] as const),
  ]);
  return sameJson(data, info.data) ? {} : { writes: [update(ConfigMap, { ...info, data })] };
}

/** Signs `cluster-info` with each token, so that a machine which holds one can tell that it has found the right cluster. */
export const bootstrapSigner: Controller = {
  name: 'bootstrap-signer-controller',
  wire(context) {
    const [secrets, infos] = [
      context.informers.narrowed(Secret, TOKENS),
      context.informers.narrowed(ConfigMap, CLUSTER_INFO),
    ];
    return planEach(context, ConfigMap, (info, nowMs) => planSignatures(info, secrets.list(), nowMs), infos).watch(
      secrets,
      () => ['kube-public/cluster-info'],
    );
  },
};

/** A token whose expiry cannot be read counts as expired. */
export function planTokenExpiry(secret: Secret, nowMs: number): Plan<Secret> {
  const { expiresAtMs = Infinity } = readBootstrapSecret(secret) ?? {};
  return expiresAtMs > nowMs ? { wakeAtMs: expiresAtMs } : { writes: [remove(Secret, secret)], onlyIfCurrent: true };
}

export const tokenCleaner: Controller = {
  name: 'token-cleaner-controller',
  wire: (context) => planEach(context, Secret, planTokenExpiry, context.informers.narrowed(Secret, TOKENS)),
};
