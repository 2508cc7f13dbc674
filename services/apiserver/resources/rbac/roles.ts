import { ClusterRole, Role } from '#api/kinds';
import { pathSegmentProblems } from '#api/names';
import type { PolicyRule } from '#api/types';
import { defineResource } from '../../registry/definition.ts';
import { checking, type Field } from '../validation/field.ts';
import { checkLabelSelector } from '../validation/selectors.ts';

function checkRule(rule: Field<PolicyRule>, isNamespaced: boolean): void {
  const { apiGroups, resources, resourceNames, nonResourceURLs } = rule.value;
  rule.at('verbs').required('verbs must contain at least one value');
  if (!nonResourceURLs) {
    rule.at('apiGroups').required('resource rules must supply at least one api group');
    rule.at('resources').required('resource rules must supply at least one resource');
    return;
  }
  if (isNamespaced) rule.at('nonResourceURLs').invalid('namespaced rules cannot apply to non-resource URLs');
  if (apiGroups || resources || resourceNames) {
    rule.at('nonResourceURLs').invalid('rules cannot apply to both regular resources and non-resource URLs');
  }
}

export const roles = defineResource(Role, {
  nameProblems: pathSegmentProblems,
  createOnUpdate: true,
  validate: checking((role) => role.at('rules').each((rule) => checkRule(rule, true))),
});

export const clusterRoles = defineResource(ClusterRole, {
  nameProblems: pathSegmentProblems,
  createOnUpdate: true,
  validate: checking((role) => {
    role.at('rules').each((rule) => checkRule(rule, false));
    role.at('aggregationRule').ifSet((aggregation) => {
      aggregation
        .at('clusterRoleSelectors')
        .required('at least one is required if aggregationRule is set')
        .each(checkLabelSelector);
    });
  }),
});
