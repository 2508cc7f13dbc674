import { parseJson } from '#api/codec/json';
import { sameJson } from '#api/equal';
import { ApiError, internalError } from '#api/errors';
import { cloneJson } from '#api/json-value';
import type { Kind, KubeObject } from '#api/kind';
import { MutatingWebhookConfiguration, ValidatingWebhookConfiguration } from '#api/kinds';
import { applyJsonPatch } from '#api/patch/json-patch';
import type { MutatingWebhook, Status } from '#api/types';
import { messageOf } from '#process/errors';
import type { Apiserver } from '../../apiserver.ts';
import type { AdmissionRequest } from '../../pipeline.ts';
import type { Resource } from '../../registry/resource.ts';
import { callWebhook } from '../../webhooks/call.ts';
import type { Hook, Stage } from '../plugin.ts';
import { isOffLimits, matchedResource } from './matching.ts';
import { convert, type ReviewRequest, reviewRequestOf } from './review.ts';

export const REVIEW_VERSIONS = ['v1', 'v1beta1'];

/** A validating webhook is the same but for `reinvocationPolicy`. */
type Webhook = MutatingWebhook;

interface ReviewResponse {
  readonly uid?: string;
  readonly allowed?: boolean;
  readonly status?: Status | null;
  readonly patch?: string | null;
  readonly patchType?: string;
  readonly warnings?: unknown;
}

async function exchange(api: Apiserver, webhook: Webhook, request: ReviewRequest): Promise<ReviewResponse> {
  const version = webhook.admissionReviewVersions.find((each) => REVIEW_VERSIONS.includes(each));
  const review = { kind: 'AdmissionReview', apiVersion: `admission.k8s.io/${version}`, request };
  const reply = await callWebhook(api, webhook.clientConfig, review, (webhook.timeoutSeconds ?? 10) * 1000);
  const response = (reply as { response?: ReviewResponse } | null)?.response;
  if (!response) throw new Error('webhook response was absent');
  if (version === 'v1' && response.uid !== request.uid)
    throw new Error(`expected response.uid="${request.uid}", got "${response.uid ?? ''}"`);
  return response;
}

function denial({ name }: Webhook, status: Status | null | undefined): ApiError {
  const { code = 400, reason = '', message, details } = status ?? {};
  const why = message || reason;
  const text = `admission webhook "${name}" denied the request${why ? `: ${why}` : ' without explanation'}`;
  return new ApiError(Number.isInteger(code) && code >= 400 && code < 600 ? code : 400, reason, text, details);
}

/** Throws if the webhook refuses. Resolves to nothing if it was not asked, or failed and may be ignored. */
async function consult(
  api: Apiserver,
  webhook: Webhook,
  admission: AdmissionRequest,
): Promise<{ patch?: string | null; shown: KubeObject | null; shownAs: Resource } | undefined> {
  const shownAs = matchedResource(api, { ...webhook, resourceRules: webhook.rules }, admission);
  if (!shownAs) return undefined;
  const request = await reviewRequestOf(api, admission, shownAs);
  let response: ReviewResponse;
  try {
    if (webhook.matchConditions) {
      const { Evaluator } = await import('./cel.ts');
      if (!(await new Evaluator(api, admission, request, {}).allHold(webhook.matchConditions))) return undefined;
    }
    response = await exchange(api, webhook, request);
  } catch (error) {
    const failure = `failed calling webhook "${webhook.name}": ${messageOf(error)}`;
    if (webhook.failurePolicy !== 'Ignore') throw internalError(failure);
    api.log.warn(failure);
    return undefined;
  }
  if (Array.isArray(response.warnings))
    for (const warning of response.warnings) admission.request.warnings.add(String(warning));
  if (response.allowed !== true) throw denial(webhook, response.status);
  return { patch: response.patch, shown: request.object, shownAs };
}

/** Resolves to whether the webhook changed the object, or to nothing if it was not asked. */
async function mutateWith(api: Apiserver, webhook: Webhook, admission: AdmissionRequest): Promise<boolean | undefined> {
  const answer = await consult(api, webhook, admission);
  if (!answer) return undefined;
  const { patch, shown, shownAs } = answer;
  if (!patch || !shown || admission.operation === 'CONNECT') return false;
  try {
    const patched = applyJsonPatch(shown, parseJson(Buffer.from(patch, 'base64')) ?? []) as KubeObject;
    if (sameJson(patched, shown)) return false;
    admission.object = admission.adopt(await convert(patched, shownAs, api.catalog.find(admission.request)));
    return true;
  } catch (error) {
    throw internalError(`admission webhook "${webhook.name}" sent a patch that cannot be applied: ${messageOf(error)}`);
  }
}

/** Hands `run` the webhooks of all configurations of a kind, in the order of the configurations' names. */
function webhookHook(
  { storage }: Apiserver,
  stage: Hook['stage'],
  kind: Kind<KubeObject & { webhooks?: Webhook[] }>,
  run: (webhooks: Webhook[], admission: AdmissionRequest) => Promise<void>,
): Hook {
  const configurations = storage.mirror(kind);
  let webhooks: Webhook[] = [];
  configurations.onChange(() => {
    const inOrder = configurations.list().sort((one, other) => (one.metadata.name < other.metadata.name ? -1 : 1));
    webhooks = inOrder.flatMap((configuration) => configuration.webhooks ?? []);
  });
  return {
    stage,
    applies: (admission) => webhooks.length > 0 && !isOffLimits(admission),
    run: (admission) => run(webhooks, admission),
  };
}

/** Calls the webhooks one after the other. `reinvokeBuiltIn` lets the other plugins see what they added, such as a sidecar. */
export function mutatingAdmissionWebhook(api: Apiserver, _: unknown, reinvokeBuiltIn: Stage): Hook[] {
  return [
    webhookHook(api, 'mutate', MutatingWebhookConfiguration, async (webhooks, admission) => {
      // What each webhook that wants a second call left behind. It gets one if the object is no longer that.
      const left = new Map<Webhook, unknown>();
      let changed = false;
      for (const webhook of webhooks) {
        const outcome = await mutateWith(api, webhook, admission);
        changed ||= outcome === true;
        if (outcome !== undefined && webhook.reinvocationPolicy === 'IfNeeded')
          left.set(webhook, cloneJson(admission.object));
      }
      if (!changed) return;
      await reinvokeBuiltIn(admission);
      for (const [webhook, object] of left)
        if (!sameJson(object, admission.object)) await mutateWith(api, webhook, admission);
    }),
  ];
}

/** Calls the webhooks all at once. Of several refusals the client gets the first in their order. */
export const validatingAdmissionWebhook = (api: Apiserver): Hook[] => [
  webhookHook(api, 'validate', ValidatingWebhookConfiguration, async (webhooks, admission) => {
    const outcomes = await Promise.allSettled(webhooks.map((webhook) => consult(api, webhook, admission)));
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  }),
];
