import { UserError } from '#process/errors';
import { flag, type FlagValues } from '#process/flags';
import type { Apiserver } from '../apiserver.ts';
import { MASTERS } from '../authentication/users.ts';
import { andThen, firstAnswer } from '../in-order.ts';
import type { Decision, Pipeline } from '../pipeline.ts';
import type { Attributes, MaybePromise, User } from '../request.ts';
import { abac, abacFlags } from './abac.ts';
import { alwaysAllow, alwaysDeny } from './always.ts';
import { ALLOWED, type Authorizer } from './authorizer.ts';
import { node } from './node.ts';
import { rbac } from './rbac/authorizer.ts';
import { EVERYTHING } from './rbac/rules.ts';
import { webhook, webhookFlags } from './webhook.ts';

export const authorizationFlags = {
  'authorization-mode': flag.list(
    ['Node', 'RBAC'],
    'The authorizers, in order: AlwaysAllow, AlwaysDeny, ABAC, Node, RBAC or Webhook',
  ),
  ...abacFlags,
  ...webhookFlags,
};

type Flags = FlagValues<typeof authorizationFlags>;

const MODES = new Map<string, (api: Apiserver, flags: Flags) => Authorizer>([
  ['AlwaysAllow', alwaysAllow],
  ['AlwaysDeny', alwaysDeny],
  ['ABAC', abac],
  ['Node', node],
  ['RBAC', rbac],
  ['Webhook', webhook],
]);

const FILE_OF_MODE = [
  ['ABAC', 'authorization-policy-file'],
  ['Webhook', 'authorization-webhook-config-file'],
] as const;

/** May this user do that? The first authorizer with an opinion says, and without one the answer is no. */
export function createAuthorization(flags: Flags, api: Apiserver): Pick<Pipeline, 'authorize' | 'rulesOf'> {
  for (const [mode, file] of FILE_OF_MODE) {
    if (flags['authorization-mode'].includes(mode) === (flags[file] !== undefined)) continue;
    throw new UserError(`--${file} and ${mode} in --authorization-mode go together: give both or neither`);
  }
  const authorizers = flags['authorization-mode'].map((mode) => {
    const create = MODES.get(mode);
    if (create) return create(api, flags);
    throw new UserError(`--authorization-mode: there is no "${mode}". There are ${[...MODES.keys()].join(', ')}`);
  });

  function ask(user: User, asked: Attributes): MaybePromise<Decision> {
    const reasons: string[] = [];
    const opinion = firstAnswer(authorizers, (authorizer) =>
      andThen(authorizer.decide(user, asked), (decision) => {
        if (decision.allowed || decision.denied) return decision;
        if (decision.reason) reasons.push(decision.reason);
        return undefined;
      }),
    );
    return andThen(opinion, (decision) => decision ?? { allowed: false, reason: reasons.join('\n') || undefined });
  }

  return {
    authorize(user, asked) {
      if (user.groups.includes(MASTERS)) return ALLOWED;
      return andThen(ask(user, asked), (decision) =>
        // The binding, or the pod that needs the Secret, may just have been written through another apiserver.
        decision.allowed || decision.denied ? decision : api.storage.barrier().then(() => ask(user, asked)),
      );
    },
    rulesOf(user, namespace) {
      if (user.groups.includes(MASTERS)) return { rules: EVERYTHING, incomplete: false };
      const lists = authorizers.map((authorizer) => authorizer.rulesOf(user, namespace));
      return { rules: lists.flatMap((rules) => rules ?? []), incomplete: lists.includes(undefined) };
    },
  };
}
