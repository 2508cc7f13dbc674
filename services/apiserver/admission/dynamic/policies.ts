import { sameJson } from '#api/equal';
import { ApiError } from '#api/errors';
import type { Kind, KubeObject } from '#api/kind';
import { ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding } from '#api/kinds';
import { selects } from '#api/label-selector';
import { describeObject } from '#api/meta';
import type { ParamKind, ParamRef, Validation } from '#api/types';
import { messageOf } from '#process/errors';
import type { Apiserver } from '../../apiserver.ts';
import { attributes } from '../../authorization/attributes.ts';
import type { AdmissionRequest } from '../../pipeline.ts';
import { CREATE_OR_UPDATE, type Hook, refuse, validating } from '../plugin.ts';
import type { Evaluator } from './cel.ts';
import { isOffLimits, matchedResource } from './matching.ts';
import { type ReviewRequest, reviewRequestOf } from './review.ts';

export const CODES_BY_REASON = new Map([
  ['Unauthorized', 401],
  ['Forbidden', 403],
  ['RequestEntityTooLarge', 413],
  ['Invalid', 422],
]);

const ANY_RESOURCE = [{ operations: ['*' as const], apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'] }];

type Policy = ValidatingAdmissionPolicy;
type Binding = ValidatingAdmissionPolicyBinding;

interface Failure {
  readonly message: string;
  readonly reason?: string;
}

const parameterKind = (catalog: Apiserver['catalog'], wanted: ParamKind | undefined): Kind | undefined =>
  catalog.list().find(({ kind, apiVersion }) => kind.kind === wanted?.kind && apiVersion === wanted.apiVersion)?.kind;

/** A policy's message can quote its parameters, so whoever chooses those must be allowed to read them. */
async function requireReadable(
  { catalog, pipeline }: Apiserver,
  paramKind: ParamKind | undefined,
  ref: ParamRef,
  admission: AdmissionRequest,
): Promise<void> {
  // A kind that does not exist yet could turn out to be any.
  const { group = '*', resource = '*' } = parameterKind(catalog, paramKind) ?? {};
  const asked = attributes({ verb: 'get', group, resource, namespace: ref.namespace, name: ref.name });
  if (!(await pipeline.authorize(admission.request.user, asked)).allowed) {
    throw refuse(
      admission,
      `user "${admission.request.user.name}" may not get the ${resource} that would be the policy's parameters`,
    );
  }
}

/** The policy is evaluated once for each. A policy without parameters has a single `null`. */
function parametersFor(
  { catalog, storage }: Apiserver,
  { spec: { paramKind } }: Policy,
  { spec: { paramRef } }: Binding,
  own: string,
): (KubeObject | null)[] {
  if (!paramKind || !paramRef) return [null];
  const kind = parameterKind(catalog, paramKind);
  if (!kind)
    throw new Error(`failed to configure policy: failed to find resource referenced by paramKind: ${paramKind.kind}`);
  const namespace = kind.namespaced ? paramRef.namespace || own : undefined;
  if (namespace === '')
    throw new Error('cannot use namespaced paramRef in policy binding that matches cluster-scoped resources');
  const found = paramRef.name
    ? [storage.get(kind, { namespace, name: paramRef.name }) ?? []].flat()
    : storage.list(kind, namespace).filter(({ metadata }) => selects(paramRef.selector, metadata.labels));
  if (found.length > 0 || paramRef.parameterNotFoundAction === 'Allow') return found;
  throw new Error(
    'failed to configure binding: no params found for policy binding with `Deny` parameterNotFoundAction',
  );
}

async function check(
  evaluator: Evaluator,
  { expression, message, messageExpression, reason }: Validation,
): Promise<Failure[]> {
  if ((await evaluator.evaluate(expression)) === true) return [];
  const composed = messageExpression && (await evaluator.evaluate(messageExpression).catch(() => ''));
  const isUsable = typeof composed === 'string' && composed.trim() !== '' && !composed.includes('\n');
  return [{ message: (isUsable ? composed : message || `failed expression: ${expression}`).trim(), reason }];
}

async function failuresOf(
  api: Apiserver,
  policy: Policy,
  binding: Binding,
  admission: AdmissionRequest,
  review: ReviewRequest,
): Promise<Failure[]> {
  const { Evaluator } = await import('./cel.ts');
  const { failurePolicy, matchConditions, validations = [], variables } = policy.spec;
  const broken = (error: unknown): Failure[] => (failurePolicy === 'Ignore' ? [] : [{ message: messageOf(error) }]);
  const failures: Failure[] = [];
  try {
    for (const params of parametersFor(api, policy, binding, admission.request.namespace)) {
      const evaluator = new Evaluator(api, admission, review, { params, variables });
      if (!(await evaluator.allHold(matchConditions))) continue;
      for (const validation of validations) failures.push(...(await check(evaluator, validation).catch(broken)));
    }
  } catch (error) {
    failures.push(...broken(error));
  }
  return failures;
}

function act(
  { timeline }: Apiserver,
  { metadata, spec }: Binding,
  { message, reason = 'Invalid' }: Failure,
  admission: AdmissionRequest,
): void {
  const { policyName, validationActions = [] } = spec;
  const source = `ValidatingAdmissionPolicy '${policyName}' with binding '${metadata.name}'`;
  const subject = admission.object ?? admission.before;
  if (validationActions.includes('Warn')) admission.request.warnings.add(`Validation failed for ${source}: ${message}`);
  // Without the message, which an expression may have made from a Secret's content.
  if (validationActions.includes('Audit')) {
    timeline.record({
      what: 'audit',
      object: subject?.metadata && describeObject(subject),
      message: `Validation failed for ${source}`,
    });
  }
  if (!validationActions.includes('Deny')) return;
  const why = `${source} denied request: ${message}`;
  const { message: text, details } = refuse(admission, why);
  throw new ApiError(CODES_BY_REASON.get(reason) ?? 422, reason, text, { ...details, causes: [{ message: why }] });
}

/** Checks writes against CEL expressions. A policy says what must hold, and a binding says where and with what effect. */
export function validatingAdmissionPolicy(api: Apiserver): Hook[] {
  const policies = api.storage.mirror(ValidatingAdmissionPolicy);
  const bindings = api.storage.mirror(ValidatingAdmissionPolicyBinding);

  async function run(admission: AdmissionRequest): Promise<void> {
    for (const binding of bindings.list()) {
      const policy = policies.get(binding.spec.policyName ?? '');
      const shownAs = policy && matchedResource(api, policy.spec.matchConstraints ?? {}, admission);
      if (!shownAs || !matchedResource(api, { resourceRules: ANY_RESOURCE, ...binding.spec.matchResources }, admission))
        continue;
      const review = await reviewRequestOf(api, admission, shownAs);
      for (const failure of await failuresOf(api, policy, binding, admission, review))
        act(api, binding, failure, admission);
    }
  }

  return [
    { stage: 'validate', applies: (admission) => bindings.size > 0 && !isOffLimits(admission), run },
    validating(ValidatingAdmissionPolicy, CREATE_OR_UPDATE, async ({ spec }, admission) => {
      if (spec.paramKind && !sameJson(spec, admission.before?.spec))
        await requireReadable(api, spec.paramKind, {}, admission);
    }),
    validating(ValidatingAdmissionPolicyBinding, CREATE_OR_UPDATE, async ({ spec }, admission) => {
      if (!spec.paramRef || sameJson(spec, admission.before?.spec)) return;
      await requireReadable(api, policies.get(spec.policyName ?? '')?.spec.paramKind, spec.paramRef, admission);
    }),
  ];
}
