import { Node, PersistentVolume, PersistentVolumeClaim, Pod } from '#api/kinds';
import { controllerOf, isDeleting, keyOf } from '#api/meta';
import { toTime } from '#api/time';
import type { PersistentVolumeStatus } from '#api/types';
import { type Plan, remove, update } from '#client/plan';
import { type Controller, planEach, together } from '../controller.ts';
import { dropFinalizer, hasFinalizer } from '../finalizers.ts';
import { existenceOnly } from '../indexes.ts';
import { byClaim, claimBinding } from './claims.ts';
import {
  DATA_FINALIZER,
  deleteData,
  type Folders,
  HELPER_NAMESPACE,
  helperName,
  homeNodeOf,
  isBuiltIn,
  provisionerOf,
  storageClasses,
} from './provisioner.ts';

/** Admission puts it on every volume. */
const PROTECTION = 'kubernetes.io/pv-protection';

export interface VolumeView {
  readonly volume: PersistentVolume;
  /** The very claim that the volume is bound to. It is undefined only if that one is certainly gone. */
  readonly claim: PersistentVolumeClaim | undefined;
  readonly helper: Pod | undefined;
  /** A node's folders go with it. */
  readonly isNodeGone: boolean;
  readonly folders: Folders;
  readonly nowMs: number;
}

function phaseOf({ volume, claim }: VolumeView): Pick<PersistentVolumeStatus, 'phase' | 'message'> {
  const { claimRef, persistentVolumeReclaimPolicy: policy } = volume.spec;
  if (!claimRef?.uid) return { phase: 'Available' };
  if (claim) return { phase: 'Bound' };
  if (policy === 'Retain' || (policy === 'Delete' && provisionerOf(volume))) return { phase: 'Released' };
  return { phase: 'Failed', message: `nothing can carry out the reclaim policy ${policy} for this volume` };
}

export function planVolume(view: VolumeView): Plan<PersistentVolume> {
  const { volume, claim, helper, isNodeGone, folders, nowMs } = view;
  const { spec, metadata } = volume;
  const { phase, message } = phaseOf(view);
  if (phase !== volume.status.phase) return { status: { phase, message, lastPhaseTransitionTime: toTime(nowMs) } };
  if (claim) {
    const choseAnother = (claim.spec.volumeName ?? metadata.name) !== metadata.name;
    return choseAnother
      ? { writes: [update(PersistentVolume, { ...volume, spec: { ...spec, claimRef: undefined } })] }
      : {};
  }
  const isReclaimed =
    phase === 'Released' && spec.persistentVolumeReclaimPolicy === 'Delete' && isBuiltIn(provisionerOf(volume));
  if (isReclaimed && hasFinalizer(volume, DATA_FINALIZER) && !isNodeGone) {
    const step = deleteData(folders, volume, helper);
    // Someone may have changed the policy to Retain a moment ago.
    if (step !== 'done') return { writes: step, onlyIfCurrent: step.length > 0 };
  }
  if (!isDeleting(volume)) return { writes: isReclaimed ? [remove(PersistentVolume, volume)] : [] };
  const held = [PROTECTION, DATA_FINALIZER].filter((finalizer) => hasFinalizer(volume, finalizer));
  return { writes: held.map((finalizer) => dropFinalizer(PersistentVolume, volume, finalizer)) };
}

function volumeOfHelper(pod: Pod): string[] {
  const owner = controllerOf(pod);
  return owner?.kind === PersistentVolume.kind ? [owner.name] : [];
}

const volumeLife: Controller['wire'] = (context) => {
  const { informers, client, flags } = context;
  const [volumes, claims] = [informers.of(PersistentVolume), informers.of(PersistentVolumeClaim)];
  const [pods, nodes] = [informers.of(Pod), informers.of(Node)];
  const namesOf = (some: readonly PersistentVolume[]): string[] => some.map(({ metadata }) => metadata.name);
  const onNode = volumes.index((volume) => [homeNodeOf(volume) ?? '']);

  /** Data is deleted on the strength of this, so a cache's silence is not enough. */
  async function claimOf({ spec }: PersistentVolume): Promise<PersistentVolumeClaim | undefined> {
    const { namespace, name = '', uid } = spec.claimRef ?? {};
    if (!uid) return undefined;
    const cached = claims.get({ namespace, name });
    const claim = cached?.metadata.uid === uid ? cached : await client.find(PersistentVolumeClaim, { namespace, name });
    return claim?.metadata.uid === uid ? claim : undefined;
  }

  return planEach(context, PersistentVolume, async (volume, nowMs) => {
    const home = homeNodeOf(volume);
    const isNodeGone = home !== undefined && !nodes.get(home);
    const helper = pods.get({ namespace: HELPER_NAMESPACE, name: helperName(volume) });
    return planVolume({ volume, claim: await claimOf(volume), helper, isNodeGone, folders: flags, nowMs });
  })
    .watch(claims, ({ metadata }) => namesOf(volumes.index(byClaim)(keyOf(metadata))))
    .watch(nodes, ({ metadata }) => namesOf(onNode(metadata.name)), existenceOnly)
    .watch(pods, volumeOfHelper);
};

export const volumeController = together(
  'persistentvolume-binder-controller',
  storageClasses,
  claimBinding,
  volumeLife,
);
