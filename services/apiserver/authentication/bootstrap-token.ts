import { BOOTSTRAP_GROUP, bootstrapSecretRef, parseBootstrapToken, readBootstrapSecret } from '#api/bootstrap-token';
import { Secret } from '#api/kinds';
import { isDeleting } from '#api/meta';
import { flag, type FlagValues } from '#process/flags';
import type { Apiserver } from '../apiserver.ts';
import { andThen, findCurrent } from '../in-order.ts';
import type { TokenAuthenticator } from './authenticator.ts';
import { digestOf } from './secrets.ts';

export const bootstrapTokenFlags = {
  'enable-bootstrap-token-auth': flag.boolean(true, 'Accept the tokens that `pinnace token create` makes'),
};

/** Accepts `ID.SECRET` while kube-system has the Secret `bootstrap-token-ID` that says so. */
export function bootstrapToken(
  flags: FlagValues<typeof bootstrapTokenFlags>,
  { storage, clock }: Apiserver,
): TokenAuthenticator | undefined {
  if (!flags['enable-bootstrap-token-auth']) return undefined;
  return (text) => {
    const shown = parseBootstrapToken(text);
    if (!shown) return undefined;
    const found = findCurrent(storage, () => storage.get(Secret, bootstrapSecretRef(shown.id)));
    return andThen(found, (secret) => {
      const token = secret && !isDeleting(secret) ? readBootstrapSecret(secret) : undefined;
      if (!token?.usages.includes('authentication') || digestOf(token.secret) !== digestOf(shown.secret))
        return undefined;
      // Otherwise whoever may write these Secrets could join system:masters.
      const hasOwnGroups = token.groups.every((group) => group.startsWith(`${BOOTSTRAP_GROUP}:`));
      if (!hasOwnGroups || !(clock.nowMs() < token.expiresAtMs)) return undefined;
      return { user: { name: `system:bootstrap:${token.id}`, groups: [BOOTSTRAP_GROUP, ...token.groups] } };
    });
  };
}
