import { ALLOWED, type Authorizer } from './authorizer.ts';
import { EVERYTHING } from './rbac/rules.ts';

export const alwaysAllow = (): Authorizer => ({ decide: () => ALLOWED, rulesOf: () => EVERYTHING });

/** As upstream's, it only withholds its consent: an authorizer later in the list may still allow the request. */
export const alwaysDeny = (): Authorizer => ({
  decide: () => ({ allowed: false, reason: 'Everything is forbidden.' }),
  rulesOf: () => [],
});
