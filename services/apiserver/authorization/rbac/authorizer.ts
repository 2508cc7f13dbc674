import type { Apiserver } from '../../apiserver.ts';
import { type Authorizer, NO_OPINION } from '../authorizer.ts';
import { Grants } from './grants.ts';
import { ruleAllows } from './rules.ts';

/** Allows what any rule of any role bound to the user allows. There are no rules that deny. */
export function rbac({ storage }: Apiserver): Authorizer {
  const grants = new Grants(storage);
  return {
    decide(user, asked) {
      for (const binding of grants.bindingsOf(user, asked.namespace)) {
        if (!grants.rulesOfBinding(binding).some((rule) => ruleAllows(rule, asked))) continue;
        const { kind, metadata, roleRef } = binding;
        return {
          allowed: true,
          reason: `RBAC: allowed by ${kind} "${metadata.name}" of ${roleRef.kind} "${roleRef.name}"`,
        };
      }
      return NO_OPINION;
    },
    rulesOf: (user, namespace) => grants.rulesOf(user, namespace),
  };
}
