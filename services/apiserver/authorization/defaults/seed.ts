import { sameJson } from '#api/equal';
import { ClusterRole, ClusterRoleBinding, Role, RoleBinding } from '#api/kinds';
import type { Apiserver } from '../../apiserver.ts';
import { ensureObject } from '../../ensure-object.ts';
import { covers } from '../rbac/rules.ts';
import type { DefaultRole } from './policy.ts';
import { PROCESS_ROLES } from './process-roles.ts';
import { SYSTEM_ROLES } from './system-roles.ts';
import { USER_ROLES } from './user-roles.ts';

/** Set it to "false" on a default role or binding to keep what was taken out of it from coming back. */
const AUTOUPDATE = 'rbac.authorization.kubernetes.io/autoupdate';

const isKeptAsItIs = ({ metadata }: ClusterRole | RoleBinding): boolean =>
  metadata.annotations?.[AUTOUPDATE] === 'false';

async function ensureRole(api: Apiserver, role: DefaultRole): Promise<void> {
  const { name, namespace, aggregationRule, rules, boundTo } = role;
  const [roleKind, bindingKind] = namespace ? [Role, RoleBinding] : [ClusterRole, ClusterRoleBinding];
  const labels = { 'kubernetes.io/bootstrapping': 'rbac-defaults' };
  const metadata = { name, namespace, labels, annotations: { [AUTOUPDATE]: 'true' } };
  const roleRef = { apiGroup: Role.group, kind: roleKind.kind, name };
  const draft = { metadata: { ...metadata, labels: { ...labels, ...role.labels } }, aggregationRule, rules };

  await Promise.all([
    ensureObject<ClusterRole>(api, roleKind, draft, (stored) => {
      const held = stored.rules ?? [];
      const missing = rules.filter((rule) => !covers(held, [rule]));
      return missing.length === 0 || isKeptAsItIs(stored) ? undefined : { ...stored, rules: [...held, ...missing] };
    }),
    boundTo &&
      ensureObject<RoleBinding>(api, bindingKind, { metadata, roleRef, subjects: boundTo }, (stored) => {
        const bound = stored.subjects ?? [];
        const missing = boundTo.filter((subject) => !bound.some((other) => sameJson(subject, other)));
        return missing.length === 0 || isKeptAsItIs(stored)
          ? undefined
          : { ...stored, subjects: [...bound, ...missing] };
      }),
  ]);
}

/** Adds whatever the default roles and bindings lack. What somebody added to them stays. */
export async function seedRoles(api: Apiserver): Promise<void> {
  await Promise.all([...PROCESS_ROLES, ...SYSTEM_ROLES, ...USER_ROLES].map((role) => ensureRole(api, role)));
}
