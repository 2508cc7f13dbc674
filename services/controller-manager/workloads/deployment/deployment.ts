import { sameJson } from '#api/equal';
import { Deployment, Pod, ReplicaSet } from '#api/kinds';
import { controllerOf, isDeleting } from '#api/meta';
import { isPodFinished } from '#api/pod-state';
import { create, normal, patch, type Plan, remove, type Report, type Write } from '#client/plan';
import type { Controller } from '../../controller.ts';
import { byControllerUid, controllerKeys } from '../../indexes.ts';
import { planEachOwner } from '../ownership.ts';
import {
  byRevision,
  currentAnnotations,
  draftSet,
  findCurrentSet,
  nameOfNewSet,
  REVISION,
  revisionOf,
} from './revisions.ts';
import {
  allOf,
  boundsOf,
  isSettled,
  recreate,
  roll,
  scale,
  type Sets,
  sizeAnnotations,
  sizeOf,
  type Sizes,
  wasScaled,
} from './sizes.ts';
import { isComplete, progressDeadlineMs, summarize } from './status.ts';

export interface DeploymentView {
  readonly deployment: Deployment;
  readonly replicaSets: readonly ReplicaSet[];
  /** Whether any pod of the set, even one that is being deleted, may still be running. */
  readonly hasLivePods: (set: ReplicaSet) => boolean;
  readonly isNameTaken: (name: string) => boolean;
  readonly nowMs: number;
}

function chooseSizes({ deployment, hasLivePods }: DeploymentView, sets: Sets): Sizes {
  const bounds = boundsOf(deployment);
  if (deployment.spec.paused || wasScaled(sets, bounds)) return scale(sets, bounds);
  return deployment.spec.strategy?.type === 'Recreate' ? recreate(sets, bounds, hasLivePods) : roll(sets, bounds);
}

function reportScaling(from: number, to: number): Report {
  if (from === to) return {};
  const direction = to > from ? 'up' : 'down';
  return {
    event: (name) => normal('ScalingReplicaSet', `Scaled ${direction} replica set ${name} from ${from} to ${to}`),
    happening: { what: 'replica-set-scaled', message: `scaled ${direction} from ${from} to ${to}` },
  };
}

function adjustSet(deployment: Deployment, sets: Sets, set: ReplicaSet, size: number | undefined): Write[] {
  const isCurrent = set === sets.current;
  const replicas = size ?? sizeOf(set);
  const annotations = {
    ...(isCurrent ? currentAnnotations(deployment, set, sets.old) : set.metadata.annotations),
    ...(size !== undefined && sizeAnnotations(boundsOf(deployment))),
  };
  const { minReadySeconds = 0 } = isCurrent ? deployment.spec : set.spec;
  const wanted = [replicas, minReadySeconds, annotations];
  if (sameJson(wanted, [sizeOf(set), set.spec.minReadySeconds ?? 0, set.metadata.annotations ?? {}])) return [];
  // A patch, because the set's status changes with every pod and would keep an update from ever committing.
  const changes = { metadata: { annotations }, spec: { replicas, minReadySeconds } };
  return [patch(ReplicaSet, set, changes, reportScaling(sizeOf(set), replicas))];
}

function createSet(deployment: Deployment, { old }: Sets, size: number): Write {
  const annotations = { ...currentAnnotations(deployment, undefined, old), ...sizeAnnotations(boundsOf(deployment)) };
  return create(ReplicaSet, draftSet(deployment, size, annotations), reportScaling(0, size));
}

function trimHistory({ spec: { revisionHistoryLimit = Infinity } }: Deployment, { old }: Sets): Write[] {
  const kept = old.filter((set) => !isDeleting(set));
  return kept
    .slice(0, Math.max(0, kept.length - revisionHistoryLimit))
    .filter((set) => sizeOf(set) === 0 && set.status.replicas === 0 && isSettled(set))
    .map((set) => remove(ReplicaSet, set));
}

/** `kubectl rollout status` trusts a status only once the Deployment shows the revision that it is waiting for. */
function showRevision(deployment: Deployment, { current }: Sets): Write[] {
  if (!current || revisionOf(current) === revisionOf(deployment)) return [];
  const annotations = { ...deployment.metadata.annotations, [REVISION]: String(revisionOf(current)) };
  // Through the status endpoint, since a changed annotation otherwise counts as a new generation.
  return [patch(Deployment, deployment, { metadata: { annotations }, status: {} })];
}

export function planDeployment(view: DeploymentView): Plan<Deployment> {
  const { deployment, replicaSets, nowMs } = view;
  const current = findCurrentSet(deployment, replicaSets);
  const sets = { current, old: byRevision(replicaSets.filter((set) => set !== current)) };
  const status = summarize(deployment, sets, nowMs);
  if (isDeleting(deployment)) return { status };

  const sizes = chooseSizes(view, sets);
  const firstSize = sizes.get(undefined);
  if (firstSize !== undefined && view.isNameTaken(nameOfNewSet(deployment))) {
    return { status: { ...deployment.status, collisionCount: (status.collisionCount ?? 0) + 1 } };
  }
  const writes = [
    ...(firstSize === undefined ? [] : [createSet(deployment, sets, firstSize)]),
    ...allOf(sets).flatMap((set) => adjustSet(deployment, sets, set, sizes.get(set))),
    ...(isComplete(deployment, status) || deployment.spec.paused ? trimHistory(deployment, sets) : []),
    ...showRevision(deployment, sets),
  ];
  return { writes, status, wakeAtMs: progressDeadlineMs(deployment, status) };
}

export const deploymentController: Controller = {
  name: 'deployment-controller',
  wire(context) {
    const sets = context.informers.of(ReplicaSet);
    const pods = context.informers.of(Pod);
    const podsOf = pods.index(byControllerUid);
    const hasLivePods = ({ metadata }: ReplicaSet): boolean => !podsOf(metadata.uid).every(isPodFinished);

    const runner = planEachOwner(
      context,
      { kind: Deployment, childKind: ReplicaSet, selectorOf: ({ spec }) => spec.selector },
      (deployment, replicaSets, nowMs) => {
        const isNameTaken = (name: string): boolean => sets.get({ ...deployment.metadata, name }) !== undefined;
        return planDeployment({ deployment, replicaSets, hasLivePods, isNameTaken, nowMs });
      },
    );
    // A ReplicaSet's status does not show when a deleted pod has ended, which the Recreate strategy waits for.
    pods.onChange((now, before) => {
      if (!before || (now && !isPodFinished(now))) return;
      const set = sets.get({ namespace: before.metadata.namespace, name: controllerOf(before)?.name ?? '' });
      if (set && sizeOf(set) === 0) for (const key of controllerKeys(Deployment.kind, set)) runner.mark(key);
    });
    return runner;
  },
};
