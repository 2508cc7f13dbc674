import type { SubjectAccessReviewStatus } from '#api/types';
import { messageOf } from '#process/errors';
import { flag, type FlagValues } from '#process/flags';
import type { Apiserver } from '../apiserver.ts';
import { ExpiringCache } from '../expiring-cache.ts';
import type { Decision } from '../pipeline.ts';
import type { Attributes, User } from '../request.ts';
import { webhookFromKubeconfig } from '../webhooks/from-kubeconfig.ts';
import { attributes } from './attributes.ts';
import type { Authorizer } from './authorizer.ts';

export const webhookFlags = {
  'authorization-webhook-config-file': flag.optional('A kubeconfig for a server that answers SubjectAccessReviews'),
  'authorization-webhook-cache-authorized-ttl': flag.duration('5m', "How long that server's yes is remembered"),
  'authorization-webhook-cache-unauthorized-ttl': flag.duration('30s', 'How long its no is remembered'),
  'authorization-webhook-version': flag.choice(['v1beta1', 'v1'], 'The version of SubjectAccessReview that it takes'),
};

const MAX_REMEMBERED_DECISIONS = 8192;
const MAX_REMEMBERED_QUESTION_LENGTH = 10_000;

function specOf({ name: user, uid, groups, extra }: User, asked: Attributes, version: string): object {
  const { verb, path, options: _, ...target } = asked;
  const question = asked.resource
    ? { resourceAttributes: { verb, ...target } }
    : { nonResourceAttributes: { verb, path } };
  return { ...question, user, uid, extra, [version === 'v1' ? 'groups' : 'group']: groups };
}

/** Asks another server. When that fails it has no opinion, which never grants anything. */
export function webhook({ clock, log }: Apiserver, flags: FlagValues<typeof webhookFlags>): Authorizer {
  const version = flags['authorization-webhook-version'];
  const ask = webhookFromKubeconfig<SubjectAccessReviewStatus>(flags['authorization-webhook-config-file'] ?? '');
  const decisions = new ExpiringCache<Decision>(clock, MAX_REMEMBERED_DECISIONS);

  async function review(key: string, spec: object): Promise<Decision> {
    try {
      const status = await ask({ apiVersion: `authorization.k8s.io/${version}`, kind: 'SubjectAccessReview', spec });
      const denied = status.denied === true;
      const decision = {
        allowed: status.allowed === true && !denied,
        denied: denied || undefined,
        reason: status.reason,
      };
      const lifeMs = flags[`authorization-webhook-cache-${decision.allowed ? 'authorized' : 'unauthorized'}-ttl`];
      return key.length > MAX_REMEMBERED_QUESTION_LENGTH ? decision : decisions.set(key, decision, lifeMs);
    } catch (error) {
      log.warn(`the authorization webhook failed: ${messageOf(error)}`);
      return { allowed: false, reason: 'the authorization webhook failed' };
    }
  }

  return {
    decide(user, asked) {
      const spec = specOf(user, attributes(asked), version);
      const key = JSON.stringify(spec);
      return decisions.get(key) ?? review(key, spec);
    },
    rulesOf: () => undefined,
  };
}
