import { sameJson } from '#api/equal';
import { notFound } from '#api/errors';
import { ClusterRole, ClusterRoleBinding, Role, RoleBinding } from '#api/kinds';
import type { PolicyRule } from '#api/types';
import { CREATE_OR_UPDATE, type Hook, refuse, validating } from '../../admission/plugin.ts';
import type { Apiserver } from '../../apiserver.ts';
import { findCurrent } from '../../in-order.ts';
import type { AdmissionRequest } from '../../pipeline.ts';
import type { Attributes } from '../../request.ts';
import { attributes, resourcePathOf } from '../attributes.ts';
import { type Binding, Grants } from './grants.ts';
import { EVERYTHING, permissionsBeyond } from './rules.ts';

const MAX_LISTED_PERMISSIONS = 20;
/** Bounds the work of comparing. A larger role takes the `escalate` verb. */
const MAX_COMPARED_PERMISSIONS = 100_000;

const countPermissions = (rules: PolicyRule[]): number =>
  rules.reduce((sum, { verbs, apiGroups = [], resources = [], resourceNames = [], nonResourceURLs = [] }) => {
    return (
      sum + verbs.length * (apiGroups.length * resources.length * (resourceNames.length || 1) + nonResourceURLs.length)
    );
  }, 0);

/** A label can add a role's rules to an aggregated one. */
const grantingParts = ({ rules, aggregationRule, metadata }: ClusterRole): object => ({
  rules,
  aggregationRule,
  labels: metadata.labels,
});

function describePermission(permission: Attributes): string {
  const { verb, group, resource, name, path } = permission;
  if (!resource) return `{NonResourceURLs:["${path}"], Verbs:["${verb}"]}`;
  const names = name && `ResourceNames:["${name}"], `;
  return `{APIGroups:["${group}"], Resources:["${resourcePathOf(permission)}"], ${names}Verbs:["${verb}"]}`;
}

/** Nobody may grant what they do not hold, unless they have the verb `escalate` on the role, or `bind` for a binding. */
export function noEscalation(api: Apiserver): Hook[] {
  const grants = new Grants(api.storage);

  async function hasVerb(
    { request }: AdmissionRequest,
    verb: string,
    resource: string,
    name: string,
  ): Promise<boolean> {
    const asked = attributes({ verb, group: Role.group, resource, namespace: request.namespace, name });
    return (await api.pipeline.authorize(request.user, asked)).allowed;
  }

  function requireHeld(admission: AdmissionRequest, wanted: PolicyRule[]): void {
    const { user, namespace } = admission.request;
    if (countPermissions(wanted) > MAX_COMPARED_PERMISSIONS) {
      throw refuse(
        admission,
        `granting more than ${MAX_COMPARED_PERMISSIONS} permissions takes the verb escalate or bind`,
      );
    }
    const missing: string[] = [];
    for (const permission of permissionsBeyond(grants.rulesOf(user, namespace), wanted)) {
      if (missing.push(describePermission(permission)) === MAX_LISTED_PERMISSIONS) break;
    }
    if (missing.length === 0) return;
    const who = `user "${user.name}" (groups=[${user.groups.map((group) => `"${group}"`).join(' ')}])`;
    throw refuse(
      admission,
      `${who} is attempting to grant RBAC permissions not currently held:\n${missing.join('\n')}`,
    );
  }

  async function checkRole(role: ClusterRole, admission: AdmissionRequest<ClusterRole>): Promise<void> {
    const { before, kind, name } = admission;
    if (before && sameJson(grantingParts(role), grantingParts(before))) return;
    if (await hasVerb(admission, 'escalate', kind.resource, name)) return;
    // An aggregated role can come to hold anything.
    requireHeld(admission, role.aggregationRule || before?.aggregationRule ? EVERYTHING : (role.rules ?? []));
  }

  async function checkBinding({ roleRef, subjects }: Binding, admission: AdmissionRequest<Binding>): Promise<void> {
    if (admission.before && sameJson(subjects, admission.before.subjects)) return;
    const roleKind = roleRef.kind === 'Role' ? Role : ClusterRole;
    if (await hasVerb(admission, 'bind', roleKind.resource, roleRef.name)) return;
    const rules = await findCurrent(api.storage, () => grants.rulesOfRole(roleRef, admission.request.namespace));
    if (!rules) throw notFound(roleKind, roleRef.name);
    requireHeld(admission, rules);
  }

  return [
    validating(Role, CREATE_OR_UPDATE, checkRole),
    validating(ClusterRole, CREATE_OR_UPDATE, checkRole),
    validating(RoleBinding, CREATE_OR_UPDATE, checkBinding),
    validating(ClusterRoleBinding, CREATE_OR_UPDATE, checkBinding),
  ];
}
