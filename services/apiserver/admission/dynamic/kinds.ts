import type { FieldError } from '#api/field-error';
import {
  MutatingWebhookConfiguration,
  ValidatingAdmissionPolicy,
  ValidatingAdmissionPolicyBinding,
  ValidatingWebhookConfiguration,
} from '#api/kinds';
import { dns1035LabelProblems, dnsSubdomainProblems, qualifiedNameProblems } from '#api/names';
import type { MatchCondition, MatchResources, MutatingWebhook, NamedRuleWithOperations, ParamRef } from '#api/types';
import { defineResource, type ResourceTraits } from '../../registry/definition.ts';
import { ageColumn, countColumn, showSelector, textColumn, UNSET } from '../../resources/columns.ts';
import { checkClientConfig } from '../../resources/validation/client-config.ts';
import { checking, faultsOf, type Field } from '../../resources/validation/field.ts';
import { checkLabelSelector } from '../../resources/validation/selectors.ts';
import { CODES_BY_REASON } from './policies.ts';
import { REVIEW_VERSIONS } from './webhooks.ts';

const MAX_MATCH_CONDITIONS = 64;
const categories = ['api-extensions'];

type CheckExpression = (expression: Field<string | undefined>, type?: 'bool' | 'string') => void;

/** Runs a check that may come across expressions, and then compiles those. */
async function faultsWithExpressions<T>(
  object: T,
  check: (field: Field<T>, checkExpression: CheckExpression) => void,
): Promise<FieldError[]> {
  const expressions: Parameters<CheckExpression>[] = [];
  const faults = faultsOf(object, (field) => check(field, (...found) => void expressions.push(found)));
  for (const [expression, type] of expressions) {
    const problem = expression.value && (await import('./cel.ts')).compileProblem(expression.value, type);
    if (problem) expression.invalid(problem);
  }
  return faults;
}

function applyMatchDefaults(match: MatchResources, rules: NamedRuleWithOperations[] = []): void {
  match.matchPolicy ??= 'Equivalent';
  match.namespaceSelector ??= {};
  match.objectSelector ??= {};
  for (const rule of [...rules, ...(match.resourceRules ?? []), ...(match.excludeResourceRules ?? [])])
    rule.scope ??= '*';
}

function checkRule(rule: Field<NamedRuleWithOperations>): void {
  rule
    .at('operations')
    .required()
    .each((operation) => operation.oneOf('*', 'CONNECT', 'CREATE', 'DELETE', 'UPDATE'));
  for (const list of ['apiGroups', 'apiVersions', 'resources'] as const) rule.at(list).required();
  for (const list of ['operations', 'apiGroups', 'apiVersions'] as const) {
    const values: Field<string[] | undefined> = rule.at(list);
    values.must((all) => all.length === 1 || !all.includes('*'), "if '*' is present, must not specify others");
  }
  rule.at('scope').oneOf('*', 'Cluster', 'Namespaced');
}

function checkMatch(match: Field<MatchResources>): void {
  match.at('matchPolicy').oneOf('Equivalent', 'Exact');
  checkLabelSelector(match.at('namespaceSelector'));
  checkLabelSelector(match.at('objectSelector'));
  match.at('resourceRules').each(checkRule);
  match.at('excludeResourceRules').each(checkRule);
}

function checkConditions(conditions: Field<MatchCondition[] | undefined>, checkExpression: CheckExpression): void {
  const names = new Set<string>();
  conditions.maxItems(MAX_MATCH_CONDITIONS).each((condition) => {
    condition.at('name').required().is(qualifiedNameProblems).unique(names);
    checkExpression(condition.at('expression').required(), 'bool');
  });
}

function checkWebhook(webhook: Field<MutatingWebhook>, checkExpression: CheckExpression): void {
  checkClientConfig(webhook.at('clientConfig'));
  checkMatch(webhook);
  webhook.at('rules').each(checkRule);
  webhook.at('failurePolicy').oneOf('Fail', 'Ignore');
  webhook.at('reinvocationPolicy').oneOf('IfNeeded', 'Never');
  // A webhook is called for dry runs too, and again when a write loses a race.
  webhook.at('sideEffects').required('must specify one of None, NoneOnDryRun').oneOf('None', 'NoneOnDryRun');
  webhook.at('timeoutSeconds').between(1, 30);
  webhook
    .at('admissionReviewVersions')
    .required()
    .must(
      (versions) => versions.some((version) => REVIEW_VERSIONS.includes(version)),
      `must include at least one of ${REVIEW_VERSIONS.join(', ')}`,
    );
  const listed = new Set<string>();
  webhook.at('admissionReviewVersions').each((version) => {
    version.is(dns1035LabelProblems).must((name) => !listed.has(name), 'duplicate version');
    listed.add(version.value);
  });
  checkConditions(webhook.at('matchConditions'), checkExpression);
}

const webhookTraits = (extraDefaults: Partial<MutatingWebhook>): ResourceTraits<MutatingWebhookConfiguration> => ({
  categories,
  generation: true,
  updateNeedsVersion: true,
  applyDefaults(configuration) {
    configuration.webhooks &&= configuration.webhooks.map((webhook) => {
      applyMatchDefaults(webhook, webhook.rules);
      webhook.failurePolicy ??= 'Fail';
      webhook.timeoutSeconds ??= 10;
      if (webhook.clientConfig.service) webhook.clientConfig.service.port ??= 443;
      return { ...extraDefaults, ...webhook };
    });
  },
  validate: (configuration) =>
    faultsWithExpressions(configuration, (field, checkExpression) => {
      const names = new Set<string>();
      field.at('webhooks').each((webhook) => {
        const name = webhook.at('name').required().is(dnsSubdomainProblems);
        name.must(
          (text) => text.split('.').length >= 3,
          'should be a domain with at least three segments separated by dots',
        );
        name.unique(names);
        checkWebhook(webhook, checkExpression);
      });
    }),
  columns: [countColumn('Webhooks', ({ webhooks }) => webhooks?.length), ageColumn],
});

export const mutatingWebhookConfigurations = defineResource(
  MutatingWebhookConfiguration,
  webhookTraits({ reinvocationPolicy: 'Never' }),
);
export const validatingWebhookConfigurations = defineResource(ValidatingWebhookConfiguration, webhookTraits({}));

function checkPolicy(policy: Field<ValidatingAdmissionPolicy>, checkExpression: CheckExpression): void {
  const spec = policy.at('spec');
  spec.at('failurePolicy').oneOf('Fail', 'Ignore');
  spec.at('paramKind').ifSet((paramKind) => [paramKind.at('apiVersion').required(), paramKind.at('kind').required()]);
  spec
    .at('matchConstraints')
    .required()
    .ifSet((match) => [checkMatch(match), match.at('resourceRules').required()]);
  checkConditions(spec.at('matchConditions'), checkExpression);
  if (!spec.value.auditAnnotations && !spec.value.validations) {
    for (const list of ['validations', 'auditAnnotations'])
      spec.child(list).missing('validations or auditAnnotations must contain at least one item');
  }
  spec.at('validations').each((validation) => {
    checkExpression(validation.at('expression').required(), 'bool');
    checkExpression(validation.at('messageExpression'), 'string');
    validation.at('message').must((message) => !message.trim().includes('\n'), 'message must not contain line breaks');
    validation.at('reason').oneOf(...CODES_BY_REASON.keys());
  });
  spec.at('variables').each((variable) => {
    variable
      .at('name')
      .required()
      .must((name) => /^[A-Za-z_]\w*$/.test(name), 'name is not a valid CEL identifier');
    checkExpression(variable.at('expression').required());
  });
}

export const validatingAdmissionPolicies = defineResource(ValidatingAdmissionPolicy, {
  categories,
  status: {},
  generation: true,
  applyDefaults({ spec }) {
    spec.failurePolicy ??= 'Fail';
    if (spec.matchConstraints) applyMatchDefaults(spec.matchConstraints);
  },
  validate: (policy) => faultsWithExpressions(policy, checkPolicy),
  columns: [
    countColumn('Validations', ({ spec }) => spec.validations?.length),
    textColumn('ParamKind', ({ spec: { paramKind } }) =>
      paramKind ? `${paramKind.apiVersion}/${paramKind.kind}` : UNSET,
    ),
    ageColumn,
  ],
});

function checkParamRef(ref: Field<ParamRef>): void {
  if (!ref.value.name === !ref.value.selector) ref.missing('exactly one of name or selector must be specified');
  checkLabelSelector(ref.at('selector'));
  ref.at('parameterNotFoundAction').required().oneOf('Deny', 'Allow');
}

export const validatingAdmissionPolicyBindings = defineResource(ValidatingAdmissionPolicyBinding, {
  categories,
  generation: true,
  applyDefaults({ spec }) {
    if (spec.matchResources) applyMatchDefaults(spec.matchResources);
  },
  validate: checking((binding: Field<ValidatingAdmissionPolicyBinding>) => {
    const spec = binding.at('spec');
    spec.at('policyName').required().is(dnsSubdomainProblems);
    spec.at('paramRef').ifSet(checkParamRef);
    spec.at('matchResources').ifSet(checkMatch);
    const actions = spec.at('validationActions').required('at least one validation action is required');
    const seen = new Set<string>();
    actions.each((action) => {
      action.oneOf('Audit', 'Deny', 'Warn');
      action.unique(seen);
    });
    actions.must((all) => !all.includes('Deny') || !all.includes('Warn'), 'must not contain both Deny and Warn');
  }),
  columns: [
    textColumn('PolicyName', ({ spec }) => spec.policyName ?? ''),
    textColumn('ParamRef', ({ spec: { paramRef } }) =>
      paramRef?.name
        ? `${paramRef.namespace ?? '*'}/${paramRef.name}`
        : paramRef
          ? showSelector(paramRef.selector)
          : UNSET,
    ),
    ageColumn,
  ],
});
