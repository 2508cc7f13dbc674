import type { TokenReviewStatus } from '#api/types';
import { messageOf } from '#process/errors';
import { flag, type FlagValues } from '#process/flags';
import type { Apiserver } from '../apiserver.ts';
import { ExpiringCache } from '../expiring-cache.ts';
import { andThen } from '../in-order.ts';
import { webhookFromKubeconfig } from '../webhooks/from-kubeconfig.ts';
import type { TokenAuthenticator, TokenIdentity } from './authenticator.ts';
import { digestOf } from './secrets.ts';
import { fromUserInfo } from './users.ts';

export const tokenWebhookFlags = {
  'authentication-token-webhook-config-file': flag.optional('A kubeconfig for a server that answers TokenReviews'),
  'authentication-token-webhook-cache-ttl': flag.duration('2m', "How long that server's answers are remembered"),
  'authentication-token-webhook-version': flag.choice(['v1beta1', 'v1'], 'The version of TokenReview that it takes'),
};

const MAX_REMEMBERED_TOKENS = 4096;

function identityIn({ authenticated, user, audiences }: TokenReviewStatus): TokenIdentity | undefined {
  if (authenticated !== true || typeof user?.username !== 'string' || user.username === '') return undefined;
  const groups = Array.isArray(user.groups) ? user.groups : [];
  return {
    user: fromUserInfo({ ...user, groups }),
    audiences: Array.isArray(audiences) && audiences.length > 0 ? audiences : undefined,
  };
}

/** Asks another server whose token this is. When that server fails, the token is nobody's, and is asked about again. */
export function tokenWebhook(
  flags: FlagValues<typeof tokenWebhookFlags>,
  { clock, log }: Apiserver,
): TokenAuthenticator | undefined {
  const path = flags['authentication-token-webhook-config-file'];
  if (!path) return undefined;
  const ask = webhookFromKubeconfig<TokenReviewStatus>(path);
  const apiVersion = `authentication.k8s.io/${flags['authentication-token-webhook-version']}`;
  const answers = new ExpiringCache<TokenReviewStatus>(clock, MAX_REMEMBERED_TOKENS);

  async function review(key: string, token: string, audiences: readonly string[]): Promise<TokenReviewStatus> {
    try {
      const status = await ask({ apiVersion, kind: 'TokenReview', spec: { token, audiences } });
      return answers.set(key, status, flags['authentication-token-webhook-cache-ttl']);
    } catch (error) {
      log.warn(`the token webhook failed: ${messageOf(error)}`);
      return {};
    }
  }

  return (token, audiences) => {
    const key = digestOf(JSON.stringify([token, audiences]));
    return andThen(answers.get(key) ?? review(key, token, audiences), identityIn);
  };
}
