// Long-lived tokens of service accounts, in Secrets. Pods get short-lived ones from their kubelet instead.
import { sameJson } from '#api/equal';
import { Secret, ServiceAccount } from '#api/kinds';
import { isDeleting, keyOf, lookUp } from '#api/meta';
import type { TokenRequest } from '#api/types';
import type { Cache } from '#client/cache';
import type { Client } from '#client/client';
import { create, type Plan, remove, update } from '#client/plan';
import { type Controller, type ControllerContext, planEach, together } from '../controller.ts';
import { hashOf } from '../workloads/template-hash.ts';

const TOKEN_TYPE = 'kubernetes.io/service-account-token';
const ACCOUNT_NAME = 'kubernetes.io/service-account.name';
const ACCOUNT_UID = 'kubernetes.io/service-account.uid';
/** The longest that can be asked for. The token is bound to its Secret, and ends with that. */
const TOKEN_LIFE_SECONDS = 2 ** 32;

const toBase64 = (text: string): string => Buffer.from(text).toString('base64');
const accountName = ({ metadata }: Secret): string => lookUp(metadata.annotations, ACCOUNT_NAME) ?? '';
const byAccount = (secret: Secret): string[] => [
  keyOf({ namespace: secret.metadata.namespace, name: accountName(secret) }),
];
const tokenSecrets = ({ informers }: ControllerContext): Cache<Secret> =>
  informers.narrowed(Secret, { fieldSelector: `type=${TOKEN_TYPE}` });

async function requestToken(
  client: Client,
  { metadata: account }: ServiceAccount,
  { metadata: { name, uid } }: Secret,
): Promise<string> {
  const spec = {
    expirationSeconds: TOKEN_LIFE_SECONDS,
    boundObjectRef: { apiVersion: 'v1', kind: 'Secret', name, uid },
  };
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenRequest', spec };
  const target = { kind: ServiceAccount, namespace: account.namespace, name: account.name, subresource: 'token' };
  return (await client.call<TokenRequest>({ verb: 'create', ...target, body })).value.status.token;
}

/** Fills each token Secret, and deletes it once its account is gone. */
const filling: Controller['wire'] = (context) => {
  const { client, informers, rootCa } = context;
  const secrets = tokenSecrets(context);

  async function plan(secret: Secret): Promise<Plan<Secret>> {
    if (isDeleting(secret)) return {};
    const { namespace = '', annotations } = secret.metadata;
    // Read afresh: the account may have been created a moment before its Secret.
    const account = await client.find(ServiceAccount, { namespace, name: accountName(secret) });
    const { uid } = account?.metadata ?? {};
    if (!account || !uid || (lookUp(annotations, ACCOUNT_UID) || uid) !== uid)
      return { writes: [remove(Secret, secret)] };
    const token = lookUp(secret.data, 'token') || toBase64(await requestToken(client, account, secret));
    const filled = {
      ...secret,
      metadata: { ...secret.metadata, annotations: { ...annotations, [ACCOUNT_UID]: uid } },
      data: { ...secret.data, token, namespace: toBase64(namespace), 'ca.crt': toBase64(rootCa) },
    };
    return sameJson(filled, secret) ? {} : { writes: [update(Secret, filled)] };
  }

  return planEach(context, Secret, plan, secrets).watch(informers.of(ServiceAccount), ({ metadata }) =>
    secrets
      .index(byAccount)(keyOf(metadata))
      .map((secret) => keyOf(secret.metadata)),
  );
};

/** The Secret's name follows from the account's uid, so a repeated attempt cannot make a second one. */
export function planAutoSecret(account: ServiceAccount, secrets: readonly Secret[]): Plan<ServiceAccount> {
  if (isDeleting(account)) return {};
  const { namespace, name: owner, uid } = account.metadata;
  const name = `${owner.slice(0, 240)}-token-${hashOf(uid).slice(0, 5)}`;
  if (!secrets.some(({ metadata }) => metadata.name === name)) {
    const annotations = { [ACCOUNT_NAME]: owner, [ACCOUNT_UID]: uid };
    return { writes: [create(Secret, { metadata: { namespace, name, annotations }, type: TOKEN_TYPE })] };
  }
  const { secrets: listed = [] } = account;
  return listed.some((each) => each.name === name)
    ? {}
    : { writes: [update(ServiceAccount, { ...account, secrets: [...listed, { name }] })] };
}

const autoSecrets: Controller['wire'] = (context) => {
  if (!context.flags['auto-token-secrets']) return { start: () => Promise.resolve() };
  const secrets = tokenSecrets(context);
  return planEach(context, ServiceAccount, (account) =>
    planAutoSecret(account, secrets.index(byAccount)(keyOf(account.metadata))),
  ).watch(secrets, byAccount);
};

export const tokenController = together('serviceaccount-token-controller', filling, autoSecrets);
