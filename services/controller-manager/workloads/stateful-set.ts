// A pod's name is its identity. The name is free only when the last pod is gone from the API, and this controller never
// forces that, so no pod runs twice.
import { type ControllerRevision, PersistentVolumeClaim, type Pod, StatefulSet } from '#api/kinds';
import { isDeleting, keyOf } from '#api/meta';
import { isPodFinished } from '#api/pod-state';
import type { StatefulSetStatus } from '#api/types';
import { type Plan, soonest, type Write } from '#client/plan';
import type { Controller } from '../controller.ts';
import { count, range, unlessEmpty, unlessZero } from '../numbers.ts';
import { sortBy } from '../ordering.ts';
import { type History, planEachVersioned, REVISION_LABEL, revisionLabelOf, templateOf } from './history.ts';
import {
  Availability,
  countReady,
  createPod,
  deletePod,
  MAX_PODS_PER_PLAN,
  podFromTemplate,
  replaceableAtMs,
  withLabels,
} from './pods.ts';
import {
  applyRetention,
  type ClaimFinder,
  createMissingClaims,
  hasDoomedClaim,
  volumesFor,
} from './stateful-set-claims.ts';

export interface StatefulSetView {
  readonly set: StatefulSet;
  readonly pods: readonly Pod[];
  readonly history: History;
  readonly findClaim: ClaimFinder;
  readonly nowMs: number;
}

/** A place in the set, with the pod that fills it. */
interface Slot {
  readonly ordinal: number;
  readonly pod: Pod | undefined;
}

const podName = (set: StatefulSet, ordinal: number): string => `${set.metadata.name}-${ordinal}`;
const ordinalOf = ({ metadata: { name } }: Pod): number => Number(/-(\d+)$/.exec(name)?.[1]);

/** The revision that the pods had before the rollout began. Those below the partition keep it. */
const earlierRevision = ({ set, history }: StatefulSetView): ControllerRevision =>
  history.all.find(({ metadata }) => metadata.name === set.status.currentRevision) ?? history.latest;

const firstToUpdate = ({ spec }: StatefulSet): number =>
  (spec.ordinals?.start ?? 0) + (spec.updateStrategy?.rollingUpdate?.partition ?? 0);

function fill(view: StatefulSetView, { ordinal, pod }: Slot): Write[] {
  const { set, history, findClaim, nowMs } = view;
  if (pod) {
    const spent = isPodFinished(pod) && !isDeleting(pod) && nowMs >= replaceableAtMs(pod);
    return spent ? [deletePod(pod, 'it has ended, and its successor needs its name')] : [];
  }
  const name = podName(set, ordinal);
  const claims = createMissingClaims(set, name, findClaim);
  if (claims.length > 0 || hasDoomedClaim(set, name, findClaim)) return claims;

  const revision = ordinal < firstToUpdate(set) ? earlierRevision(view) : history.latest;
  const { metadata, spec } = withLabels(podFromTemplate(StatefulSet, set, templateOf(revision)), {
    [REVISION_LABEL]: revision.metadata.name,
    'statefulset.kubernetes.io/pod-name': name,
    'apps.kubernetes.io/pod-index': String(ordinal),
  });
  const identity = {
    hostname: name,
    subdomain: set.spec.serviceName,
    volumes: unlessEmpty(volumesFor(set, name, spec.volumes)),
  };
  return [createPod({ metadata: { ...metadata, name }, spec: { ...spec, ...identity } })];
}

/** Replaces one pod at a time, from the highest ordinal down, each once those above it are healthy. */
function rollOne(
  { set, history }: StatefulSetView,
  slots: readonly Slot[],
  isHealthy: (pod?: Pod) => boolean,
): Write[] {
  if (set.spec.updateStrategy?.type === 'OnDelete') return [];
  const isOutdated = (pod?: Pod): pod is Pod =>
    pod !== undefined && revisionLabelOf(pod) !== history.latest.metadata.name;
  const next = slots.findLast(
    ({ ordinal, pod }) => ordinal >= firstToUpdate(set) && (!isHealthy(pod) || isOutdated(pod)),
  )?.pod;
  return isOutdated(next) && !isDeleting(next) ? [deletePod(next, 'its template is out of date')] : [];
}

function converge(view: StatefulSetView, available: Availability): Write[] {
  const { set, pods, findClaim } = view;
  const { replicas = 1, ordinals, podManagementPolicy } = set.spec;
  const byOrdinal = new Map(pods.map((pod) => [ordinalOf(pod), pod]));
  const start = ordinals?.start ?? 0;
  // A set of a billion is worked on from its beginning, without a slot for each.
  const inReach = range(Math.min(replicas, pods.length + MAX_PODS_PER_PLAN));
  const slots = inReach.map((at) => ({ ordinal: start + at, pod: byOrdinal.get(start + at) }));
  const isSurplus = (pod: Pod): boolean => ordinalOf(pod) < start || ordinalOf(pod) >= start + replicas;
  const surplus = sortBy(pods.filter(isSurplus), (pod) => [-ordinalOf(pod)]);
  const isHealthy = (pod?: Pod): boolean => pod !== undefined && !isDeleting(pod) && available.has(pod);
  const dismiss = (pod: Pod): Write[] => (isDeleting(pod) ? [] : [deletePod(pod, 'the set has been scaled down')]);

  // A claim has to know its owner before that owner is deleted.
  const retention = pods.flatMap((pod) => applyRetention(set, pod, isSurplus(pod), findClaim));
  if (retention.length > 0) return retention;
  if (podManagementPolicy === 'Parallel') {
    const resizing = [...slots.flatMap((slot) => fill(view, slot)), ...surplus.flatMap(dismiss)];
    return resizing.length > 0 ? resizing : rollOne(view, slots, isHealthy);
  }
  const firstUnhealthy = slots.find(({ pod }) => !isHealthy(pod));
  if (firstUnhealthy) return fill(view, firstUnhealthy);
  const [last, ...lower] = surplus;
  if (!last) return rollOne(view, slots, isHealthy);
  return isHealthy(last) || lower.every(isHealthy) ? dismiss(last) : [];
}

function summarize(view: StatefulSetView, available: Availability): StatefulSetStatus {
  const { set, pods, history } = view;
  const countAt = ({ metadata }: ControllerRevision): number =>
    count(pods, (pod) => !isDeleting(pod) && revisionLabelOf(pod) === metadata.name);
  const isRolledOut = [pods.length, countReady(pods), countAt(history.latest)].every(
    (each) => each === set.spec.replicas,
  );
  const current = isRolledOut ? history.latest : earlierRevision(view);
  return {
    observedGeneration: set.metadata.generation,
    replicas: pods.length,
    readyReplicas: unlessZero(countReady(pods)),
    availableReplicas: count(pods, available.has),
    currentRevision: current.metadata.name,
    currentReplicas: unlessZero(countAt(current)),
    updateRevision: history.latest.metadata.name,
    updatedReplicas: unlessZero(countAt(history.latest)),
    collisionCount: set.status.collisionCount ?? 0,
    conditions: set.status.conditions,
  };
}

export function planStatefulSet(view: StatefulSetView): Plan<StatefulSet> {
  const { set, pods, nowMs } = view;
  const available = new Availability(set.spec, nowMs);
  const replacementsMs = pods.filter(isPodFinished).map(replaceableAtMs);
  return {
    writes: isDeleting(set) ? [] : converge(view, available),
    status: summarize(view, available),
    wakeAtMs: soonest([available.nextMs(pods), ...replacementsMs.filter((atMs) => atMs > nowMs)]),
  };
}

export const statefulSetController: Controller = {
  name: 'statefulset-controller',
  wire(context) {
    const [sets, claims] = [context.informers.of(StatefulSet), context.informers.of(PersistentVolumeClaim)];
    const accepts = (set: StatefulSet, pod: Pod): boolean => pod.metadata.name === podName(set, ordinalOf(pod));
    const byClaimPrefix = sets.index(({ metadata: { namespace, name }, spec }) =>
      (spec.volumeClaimTemplates ?? []).map(({ metadata }) => `${namespace}/${metadata.name}-${name}`),
    );
    return planEachVersioned(context, { kind: StatefulSet, accepts }, (set, pods, history, nowMs) => {
      const findClaim: ClaimFinder = (name) => claims.get({ namespace: set.metadata.namespace, name });
      return planStatefulSet({ set, pods, history, findClaim, nowMs });
    }).watch(claims, (claim) =>
      byClaimPrefix(keyOf(claim.metadata).replace(/-\d+$/, '')).map(({ metadata }) => keyOf(metadata)),
    );
  },
};
