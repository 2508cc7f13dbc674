import { withCondition } from '#api/conditions';
import { ApiError, badRequest, forbidden } from '#api/errors';
import { Eviction, type Pod, PodDisruptionBudget } from '#api/kinds';
import { selects } from '#api/label-selector';
import { isPodActive, isPodReady } from '#api/pod-state';
import { toTime } from '#api/time';
import type { Condition, PodCondition } from '#api/types';
import { defineAction, type WriteContext } from '../../registry/definition.ts';

const MAX_DISRUPTED_PODS = 2000;

function refusal(cause: string, retryAfterSeconds?: number): ApiError {
  const message = "Cannot evict pod as it would violate the pod's disruption budget.";
  return new ApiError(429, 'TooManyRequests', message, {
    causes: [{ reason: 'DisruptionBudget', message: cause }],
    retryAfterSeconds,
  });
}

/** A pod that is not ready serves nobody, so it may go for free while the others are enough. */
function isFreeToEvict(pod: Pod, { spec, status }: PodDisruptionBudget): boolean {
  if (isPodReady(pod)) return false;
  return (
    spec.unhealthyPodEvictionPolicy === 'AlwaysAllow' ||
    (status.currentHealthy >= status.desiredHealthy && status.desiredHealthy > 0)
  );
}

/** Takes one disruption from the budget, or throws. */
export function spend(budget: PodDisruptionBudget, podName: string, nowMs: number): void {
  const {
    metadata: { name, generation = 0 },
    status,
  } = budget;
  const { observedGeneration = 0, desiredHealthy, currentHealthy, disruptedPods = {} } = status;
  if (observedGeneration < generation)
    throw refusal(`The disruption budget ${name} is still being processed by the server.`, 10);
  if (status.disruptionsAllowed <= 0) {
    throw refusal(
      `The disruption budget ${name} needs ${desiredHealthy} healthy pods and has ${currentHealthy} currently`,
    );
  }
  if (Object.keys(disruptedPods).length > MAX_DISRUPTED_PODS) {
    throw forbidden(PodDisruptionBudget, name, 'too many evictions are not yet confirmed by the disruption controller');
  }
  status.disruptionsAllowed--;
  // The controller's cache may still show the pod as healthy. This tells it not to count the pod.
  status.disruptedPods = { ...disruptedPods, [podName]: toTime(nowMs) };
  if (status.disruptionsAllowed > 0) return;
  const spent = {
    type: 'DisruptionAllowed',
    status: 'False',
    reason: 'InsufficientPods',
    message: '',
    observedGeneration,
  };
  status.conditions = withCondition<Condition>(status.conditions, spent, nowMs);
}

function chargeBudget(pod: Pod, { api, transaction, nowMs }: WriteContext): void {
  if (!isPodActive(pod) || pod.status.phase === 'Pending') return;
  const { namespace, name, labels } = pod.metadata;
  const [budget, another] = api.storage
    .list(PodDisruptionBudget, namespace)
    .filter(({ spec }) => selects(spec.selector, labels));
  if (another)
    throw new ApiError(
      500,
      '',
      'This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.',
    );
  if (budget && !isFreeToEvict(pod, budget))
    transaction.edit(PodDisruptionBudget, budget.metadata, (stored) => spend(stored, name, nowMs));
}

/** The budget is charged in the transaction that deletes the pod, so two evictions cannot both take its last place. */
export const eviction = defineAction<Pod, Eviction>(
  Eviction,
  async ({ metadata, deleteOptions = {} }, context, pods) => {
    if (metadata.name !== context.request.name) throw badRequest('name in URL does not match name in Eviction object');
    // A budget that was made a moment ago, through another apiserver, must count.
    await context.api.storage.barrier();
    await pods.delete(context.request, context.dryRun ? { ...deleteOptions, dryRun: ['All'] } : deleteOptions, {
      alongside(pod, write) {
        chargeBudget(pod, write);
        const target = {
          type: 'DisruptionTarget',
          status: 'True',
          reason: 'EvictionByEvictionAPI',
          message: 'Eviction API: evicting',
        };
        pod.status.conditions = withCondition<PodCondition>(pod.status.conditions, target, write.nowMs);
      },
    });
  },
);
