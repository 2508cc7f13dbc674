import type { Secret } from '#api/types';
import type { Draft } from './kind.ts';
import type { ObjectRef } from './meta.ts';
import { toTime } from './time.ts';

export const BOOTSTRAP_SECRET_TYPE = 'bootstrap.kubernetes.io/token';
export const BOOTSTRAP_GROUP = 'system:bootstrappers';

const USAGE_PREFIX = 'usage-bootstrap-';

/** What a joining machine shows, as `id.secret`. It is kept as a Secret in kube-system. */
export interface BootstrapToken {
  readonly id: string;
  readonly secret: string;
  /** Infinity for never. NaN when the Secret's time cannot be read. */
  readonly expiresAtMs: number;
  /** `authentication`, `signing` or both. */
  readonly usages: readonly string[];
  /** Besides system:bootstrappers. */
  readonly groups: readonly string[];
  readonly description: string;
}

export const bootstrapSecretRef = (id: string): ObjectRef => ({
  namespace: 'kube-system',
  name: `bootstrap-token-${id}`,
});

export function parseBootstrapToken(text: string): Pick<BootstrapToken, 'id' | 'secret'> | undefined {
  const [, id, secret] = /^([a-z0-9]{6})\.([a-z0-9]{16})$/.exec(text) ?? [];
  return id && secret ? { id, secret } : undefined;
}

export function readBootstrapSecret({ type, metadata, data = {} }: Secret): BootstrapToken | undefined {
  const read = (key: string): string => Buffer.from(data[key] ?? '', 'base64').toString();
  const token = parseBootstrapToken(`${read('token-id')}.${read('token-secret')}`);
  if (type !== BOOTSTRAP_SECRET_TYPE || !token || metadata.name !== bootstrapSecretRef(token.id).name) return undefined;
  return {
    ...token,
    expiresAtMs: read('expiration') ? Date.parse(read('expiration')) : Infinity,
    usages: ['authentication', 'signing'].filter((usage) => read(USAGE_PREFIX + usage) === 'true'),
    groups: read('auth-extra-groups').split(',').filter(Boolean),
    description: read('description'),
  };
}

export function toBootstrapSecret({
  id,
  secret,
  expiresAtMs,
  usages,
  groups,
  description,
}: BootstrapToken): Draft<Secret> {
  const stringData = {
    'token-id': id,
    'token-secret': secret,
    ...Object.fromEntries(usages.map((usage) => [USAGE_PREFIX + usage, 'true'])),
    ...(expiresAtMs !== Infinity && { expiration: toTime(expiresAtMs) }),
    ...(groups.length > 0 && { 'auth-extra-groups': groups.join(',') }),
    ...(description && { description }),
  };
  return { metadata: bootstrapSecretRef(id), type: BOOTSTRAP_SECRET_TYPE, stringData };
}
