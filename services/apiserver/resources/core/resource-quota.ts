import { ResourceQuota } from '#api/kinds';
import { lookUp } from '#api/meta';
import type { ResourceQuotaSpec, ScopedResourceSelectorRequirement } from '#api/types';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, textColumn } from '../columns.ts';
import { checking, type Field } from '../validation/field.ts';
import {
  checkAmount,
  isQuotaResource,
  type ResourceList,
  resourceNameProblems,
  roundUpToMillis,
} from '../validation/resource-lists.ts';

const POD_COMPUTE = /^(?:pods|(?:requests\.|limits\.)?(?:cpu|memory))$/;

/** Which of the standard resources a quota of each scope can count. */
const SCOPES = new Map([
  ['Terminating', POD_COMPUTE],
  ['NotTerminating', POD_COMPUTE],
  ['BestEffort', /^pods$/],
  ['NotBestEffort', POD_COMPUTE],
  ['PriorityClass', POD_COMPUTE],
  ['CrossNamespacePodAffinity', POD_COMPUTE],
  ['VolumeAttributesClass', /^(?:persistentvolumeclaims|requests\.storage)$/],
]);

function checkAmounts(list: Field<ResourceList | undefined>): void {
  list.eachEntry((amount, name) => {
    amount.holding(name).is(resourceNameProblems);
    checkAmount(amount, name);
  });
}

function checkScope(place: Field<unknown>, scope: string, standardNames: string[]): void {
  const countable = SCOPES.get(scope);
  if (!countable) place.invalid('unsupported scope');
  else if (standardNames.some((name) => !countable.test(name))) place.invalid('unsupported scope applied to resource');
}

function checkCompatible(place: Field<unknown>, scopes: string[]): void {
  const all = new Set(scopes);
  if (scopes.some((scope) => all.has(`Not${scope}`))) place.invalid('conflicting scopes');
}

function checkRequirement(requirement: Field<ScopedResourceSelectorRequirement>, standardNames: string[]): void {
  const { scopeName, operator } = requirement.value;
  checkScope(requirement.at('scopeName'), scopeName, standardNames);
  if (SCOPES.has(scopeName) && !scopeName.endsWith('Class'))
    requirement.at('operator').unchanged('Exists', `must be 'Exists' when scope is ${scopeName}`);
  if (operator === 'In' || operator === 'NotIn')
    requirement.at('values').required("must be at least one value when `operator` is 'In' or 'NotIn'");
  else if (operator === 'Exists' || operator === 'DoesNotExist')
    requirement.at('values').unchanged(undefined, `must be no value when \`operator\` is '${operator}'`);
  else requirement.at('operator').invalid('not a valid selector operator');
}

function checkSpec(spec: Field<ResourceQuotaSpec>): void {
  const { hard = {}, scopes = [], scopeSelector } = spec.value;
  const standardNames = Object.keys(hard).filter(isQuotaResource);
  checkAmounts(spec.at('hard'));
  for (const scope of scopes) checkScope(spec.at('scopes'), scope, standardNames);
  checkCompatible(spec.at('scopes'), scopes);
  const requirements = scopeSelector?.matchExpressions ?? [];
  const place = spec.at('scopeSelector').at('matchExpressions');
  for (const requirement of requirements) checkRequirement(place.holding(requirement), standardNames);
  checkCompatible(
    place,
    requirements.map(({ scopeName }) => scopeName),
  );
}

const scopeSetOf = ({ spec }: ResourceQuota): string[] => [...new Set(spec.scopes)].sort();

function showUse({ status: { hard = {}, used } }: ResourceQuota, ofLimits: boolean): string {
  const names = Object.keys(hard).filter((name) => name.startsWith('limits.') === ofLimits);
  return names
    .sort()
    .map((name) => `${name}: ${lookUp(used, name) ?? 0}/${hard[name]}`)
    .join(', ');
}

export const resourceQuotas = defineResource(ResourceQuota, {
  shortNames: ['quota'],
  returnsDeleted: true,
  applyDefaults: ({ spec, status }) => [spec.hard, status.hard, status.used].forEach(roundUpToMillis),
  validate: checking((quota, before) => {
    checkSpec(quota.at('spec'));
    if (before) quota.child('spec.scopes', scopeSetOf(quota.value)).unchanged(scopeSetOf(before));
  }),
  status: {
    validate: checking((quota) => {
      checkAmounts(quota.at('status').at('hard'));
      checkAmounts(quota.at('status').at('used'));
    }),
  },
  columns: [
    textColumn('Request', (quota) => showUse(quota, false)),
    textColumn('Limit', (quota) => showUse(quota, true)),
    ageColumn,
  ],
});
