// How large each of a Deployment's ReplicaSets should be next.
import { lookUp } from '#api/meta';
import type { Deployment, ReplicaSet } from '#api/types';
import { countOrShare, sum } from '../../numbers.ts';
import { sortBy } from '../../ordering.ts';

export interface Sets {
  /** The one with the present template, if it exists yet. */
  readonly current: ReplicaSet | undefined;
  /** The others, earliest revision first. */
  readonly old: readonly ReplicaSet[];
}

/** Sets that are left out keep their size. The key `undefined` stands for a current set that is yet to be made. */
export type Sizes = Map<ReplicaSet | undefined, number>;

const DESIRED_REPLICAS = 'deployment.kubernetes.io/desired-replicas';
const MAX_REPLICAS = 'deployment.kubernetes.io/max-replicas';

export const sizeOf = (set: ReplicaSet | undefined): number => set?.spec.replicas ?? 0;
export const allOf = ({ current, old }: Sets): ReplicaSet[] => (current ? [...old, current] : [...old]);

/** A status can lag behind a scale-down, whose pods are as good as gone. */
const availableIn = (set: ReplicaSet): number => Math.min(sizeOf(set), set.status.availableReplicas ?? 0);

/** Likewise, pods that a set has been told to delete take up room until it has done so. */
const podsIn = (set: ReplicaSet): number => Math.max(sizeOf(set), set.status.replicas);

export const isSettled = ({ metadata, status }: ReplicaSet): boolean =>
  (status.observedGeneration ?? 0) >= (metadata.generation ?? 0);

export interface Bounds {
  readonly wanted: number;
  readonly maxPods: number;
  readonly minAvailable: number;
}

export function boundsOf({ spec: { replicas: wanted = 1, strategy } }: Deployment): Bounds {
  if (strategy?.type === 'Recreate' || wanted === 0) return { wanted, maxPods: wanted, minAvailable: wanted };
  const surge = countOrShare(strategy?.rollingUpdate?.maxSurge, wanted, Math.ceil);
  // Percentages can round both to zero, and then no rollout could move.
  const unavailable = countOrShare(strategy?.rollingUpdate?.maxUnavailable, wanted, Math.floor) || (surge ? 0 : 1);
  return { wanted, maxPods: wanted + surge, minAvailable: Math.max(0, wanted - unavailable) };
}

/** Each set records the Deployment's size when it was last sized, which tells scaling from a rollout's own steps. */
export const sizeAnnotations = ({ wanted, maxPods }: Bounds): Record<string, string> => ({
  [DESIRED_REPLICAS]: String(wanted),
  [MAX_REPLICAS]: String(maxPods),
});

const sizedFor = ({ metadata }: ReplicaSet, { wanted }: Bounds): number =>
  Number(lookUp(metadata.annotations, DESIRED_REPLICAS) ?? wanted);

export const wasScaled = (sets: Sets, bounds: Bounds): boolean =>
  allOf(sets).some((set) => sizeOf(set) > 0 && sizedFor(set, bounds) !== bounds.wanted);

/** Scaling in the middle of a rollout keeps the sets' proportions, so that a bad template gains no ground by it. */
export function scale(sets: Sets, bounds: Bounds): Sizes {
  const { current } = sets;
  const active = allOf(sets).filter((set) => sizeOf(set) > 0);
  const only = active.length > 1 ? undefined : (active[0] ?? allOf(sets).at(-1));
  if (active.length <= 1) return new Map(only ? [[only, bounds.wanted]] : []);
  if (current && sizeOf(current) === bounds.wanted && availableIn(current) === bounds.wanted) {
    return new Map(active.map((set) => [set, set === current ? bounds.wanted : 0]));
  }
  if (!wasScaled(sets, bounds)) return new Map();

  const total = sum(active, sizeOf);
  const shareOf = (set: ReplicaSet): number => (sizeOf(set) * bounds.maxPods) / total;
  const spare = bounds.maxPods - sum(active, (set) => Math.floor(shareOf(set)));
  const nearestToAnother = sortBy(active.toReversed(), (set) => [-(shareOf(set) % 1)]);
  return new Map(nearestToAnother.map((set, at) => [set, Math.floor(shareOf(set)) + (at < spare ? 1 : 0)]));
}

/** Grows the current set as far as `maxSurge` allows, and shrinks the old ones as far as `maxUnavailable` does. */
export function roll(sets: Sets, { wanted, maxPods, minAvailable }: Bounds): Sizes {
  const { current, old } = sets;
  // Until an old set has seen its new size, it may still be creating pods for the last one. And a set that grows again
  // before its status shows that it shrank would seem to have the pods that it deleted.
  const mayGrow = old.every(isSettled) && (!current || podsIn(current) === sizeOf(current));
  const room = mayGrow ? Math.max(0, maxPods - sum(old, podsIn)) : 0;
  const grown = Math.min(wanted, Math.max(sizeOf(current), room));
  const sizes: Sizes = new Map([[current, grown]]);
  if (!current) return sizes;

  // Old pods that are not available may go first, but only as many as there are working new ones to make up for.
  const availableNew = Math.min(grown, availableIn(current));
  let removable = Math.max(0, sum(old, sizeOf) + availableNew - minAvailable);
  for (const floorOf of [availableIn, () => 0]) {
    for (const set of old) {
      const size = sizes.get(set) ?? sizeOf(set);
      const removed = Math.min(removable, size - floorOf(set));
      if (removed > 0) sizes.set(set, size - removed);
      removable -= removed;
    }
  }
  return sizes;
}

/** Every old pod has ended before the first new one is made. */
export function recreate({ current, old }: Sets, { wanted }: Bounds, hasLivePods: (set: ReplicaSet) => boolean): Sizes {
  const running = old.filter((set) => podsIn(set) > 0 || !isSettled(set) || hasLivePods(set));
  return running.length > 0 ? new Map(running.map((set) => [set, 0])) : new Map([[current, wanted]]);
}
