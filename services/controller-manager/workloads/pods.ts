// What all workloads know about their pods.
import { findCondition } from '#api/conditions';
import { sameJson } from '#api/equal';
import type { Draft, Kind, KubeObject } from '#api/kind';
import { Pod } from '#api/kinds';
import { controlledBy, isDeleting, lookUp } from '#api/meta';
import { isPodReady } from '#api/pod-state';
import type { PodTemplateSpec } from '#api/types';
import { create, normal, patch, remove, soonest, type Write } from '#client/plan';
import { count, sum } from '../numbers.ts';
import { groupBy, sortBy } from '../ordering.ts';

/** A larger change is made in rounds, between which the status is written and a change of mind is noticed. */
export const MAX_PODS_PER_PLAN = 1000;

export function podFromTemplate(kind: Kind, owner: KubeObject, { metadata, spec }: PodTemplateSpec): Draft<Pod> {
  const { labels, annotations, finalizers } = metadata ?? {};
  const { namespace, name } = owner.metadata;
  const ownerReferences = [controlledBy(kind, owner)];
  return { metadata: { namespace, generateName: `${name}-`, labels, annotations, finalizers, ownerReferences }, spec };
}

export const createPod = (pod: Draft<Pod>): Write =>
  create(Pod, pod, {
    event: (name) => normal('SuccessfulCreate', `Created pod: ${name}`),
    happening: { what: 'pod-created', message: 'its controller lacked a pod' },
  });

export const deletePod = (pod: Pod, why: string): Write =>
  remove(Pod, pod, {
    event: (name) => normal('SuccessfulDelete', `Deleted pod: ${name}`),
    happening: { what: 'pod-deleted', message: why },
  });

/** Sets one condition, whatever else changes in the status meanwhile. */
export const setPodCondition = (pod: Pod, condition: object): Write =>
  patch(Pod, pod, { status: { conditions: [condition] } });

/** Whether a pod changed in a way that counts of replicas see. Being scheduled, for one, does not. */
export const countsDifferently = (now: Pod, before: Pod): boolean =>
  now.status.phase !== before.status.phase ||
  isPodReady(now) !== isPodReady(before) ||
  isDeleting(now) !== isDeleting(before) ||
  !sameJson(now.metadata.labels, before.metadata.labels) ||
  !sameJson(now.metadata.ownerReferences, before.metadata.ownerReferences);

const readySinceMs = (pod: Pod): number =>
  Date.parse(findCondition(pod.status.conditions, 'Ready')?.lastTransitionTime ?? pod.metadata.creationTimestamp);

/** A pod is available once it has been Ready for `minReadySeconds`. */
export class Availability {
  readonly #minReadyMs: number;
  readonly #nowMs: number;

  constructor({ minReadySeconds = 0 }: { minReadySeconds?: number }, nowMs: number) {
    this.#minReadyMs = minReadySeconds * 1000;
    this.#nowMs = nowMs;
  }

  readonly has = (pod: Pod): boolean => isPodReady(pod) && this.#dueMs(pod) <= this.#nowMs;

  /** When the next of the pods will become available by waiting alone. */
  nextMs(pods: readonly Pod[]): number {
    if (this.#minReadyMs === 0) return Infinity;
    return soonest(pods.filter((pod) => isPodReady(pod) && !this.has(pod)).map((pod) => this.#dueMs(pod)));
  }

  #dueMs(pod: Pod): number {
    return this.#minReadyMs === 0 ? 0 : readySinceMs(pod) + this.#minReadyMs;
  }
}

export const restartsOf = ({ status }: Pod): number =>
  sum([...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])], (each) => each.restartCount);

const DELETION_COST = 'controller.kubernetes.io/pod-deletion-cost';

/** The pods whose loss hurts least come first. Among equals it thins the fullest nodes, and then takes the youngest. */
export function mostExpendableFirst(pods: readonly Pod[]): Pod[] {
  const byWorth = sortBy(pods, (pod) => [
    isPodReady(pod) ? -readySinceMs(pod) : -Infinity,
    -restartsOf(pod),
    -Date.parse(pod.metadata.creationTimestamp),
  ]);
  const crowding = new Map<Pod, number>();
  for (const neighbours of groupBy(byWorth, ({ spec }) => spec.nodeName).values()) {
    for (const [at, pod] of neighbours.entries()) crowding.set(pod, neighbours.length - at);
  }
  return sortBy(byWorth, (pod) => [
    pod.spec.nodeName !== undefined,
    pod.status.phase === 'Running',
    isPodReady(pod),
    Number(lookUp(pod.metadata.annotations, DELETION_COST)) || 0,
    -(crowding.get(pod) ?? 0),
  ]);
}

export const countReady = (pods: readonly Pod[]): number => count(pods, isPodReady);

/** When a finished pod ended, as nearly as it says. */
export function finishedAtMs({ metadata, status }: Pod): number {
  const times = [
    metadata.creationTimestamp,
    ...(status.conditions ?? []).map(({ lastTransitionTime }) => lastTransitionTime),
    ...(status.containerStatuses ?? []).map(({ state }) => state?.terminated?.finishedAt),
  ];
  return Math.max(...times.flatMap((time) => (time ? [Date.parse(time)] : [])));
}

export const withLabels = (pod: Draft<Pod>, labels: Readonly<Record<string, string>>): Draft<Pod> => ({
  ...pod,
  metadata: { ...pod.metadata, labels: { ...pod.metadata.labels, ...labels } },
});

/** A pod that has to be replaced in its own place stays at least this long, so that one which fails at once cannot spin. */
const MIN_POD_LIFE_MS = 2000;

export const replaceableAtMs = ({ metadata }: Pod): number => Date.parse(metadata.creationTimestamp) + MIN_POD_LIFE_MS;
