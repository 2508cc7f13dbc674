// Binding takes three plans: the volume names the claim, the claim names the volume, and the claim's status says so.
// The first is the one that decides, and only one claim can win it.
import { Node, PersistentVolume, PersistentVolumeClaim, StorageClass } from '#api/kinds';
import { isDeleting, keyOf, lookUp } from '#api/meta';
import { matchesNodeSelector } from '#api/node-selector';
import type { ObjectReference } from '#api/types';
import {
  freeVolumesFor,
  isReservedFor,
  NO_PROVISIONER,
  satisfiesClaim,
  SELECTED_NODE_ANNOTATION,
} from '#api/volume-match';
import { create, normal, type Plan, update, warning } from '#client/plan';
import { type Controller, planEach } from '../controller.ts';
import { existenceOnly } from '../indexes.ts';
import { oldestFirst } from '../ordering.ts';
import { draftVolume, type Folders, isBuiltIn, isDefaultClass } from './provisioner.ts';

type Claim = PersistentVolumeClaim;

const BIND_COMPLETED = 'pv.kubernetes.io/bind-completed';
const WANTED_PROVISIONER = 'volume.kubernetes.io/storage-provisioner';

export interface ClaimView {
  readonly claim: Claim;
  /** The one that the claim names. If it names none: the free ones, and those that name it. */
  readonly volumes: readonly PersistentVolume[];
  readonly classes: readonly StorageClass[];
  /** The one that the scheduler chose for the claim's first pod. */
  readonly node: Node | undefined;
  readonly folders: Folders;
}

const referenceTo = ({ apiVersion, kind, metadata: { namespace, name, uid } }: Claim): ObjectReference => ({
  apiVersion,
  kind,
  namespace,
  name,
  uid,
});

function amend(claim: Claim, annotations: Record<string, string>, spec: Claim['spec'] = {}): Plan<Claim> {
  const metadata = { ...claim.metadata, annotations: { ...claim.metadata.annotations, ...annotations } };
  return { writes: [update(PersistentVolumeClaim, { ...claim, metadata, spec: { ...claim.spec, ...spec } })] };
}

function bind(claim: Claim, volume: PersistentVolume): Plan<Claim> {
  const { spec, metadata } = volume;
  if (spec.claimRef?.uid !== claim.metadata.uid) {
    const reserved = { ...volume, spec: { ...spec, claimRef: referenceTo(claim) } };
    return {
      writes: [
        update(PersistentVolume, reserved, { happening: { what: 'volume-bound', message: 'it fits the claim' } }),
      ],
    };
  }
  if (!claim.spec.volumeName || !lookUp(claim.metadata.annotations, BIND_COMPLETED)) {
    return amend(claim, { [BIND_COMPLETED]: 'yes' }, { volumeName: metadata.name });
  }
  if (claim.status.phase === 'Bound') return {};
  return { status: { ...claim.status, phase: 'Bound', accessModes: spec.accessModes, capacity: spec.capacity } };
}

function bindNamed(claim: Claim, volume: PersistentVolume | undefined): Plan<Claim> {
  const isOurs = volume?.spec.claimRef?.uid === claim.metadata.uid;
  const isOpen = volume && (!volume.spec.claimRef || isReservedFor(volume, claim));
  if (volume && (isOurs || (isOpen && satisfiesClaim(volume, claim)))) return bind(claim, volume);
  const why = !volume
    ? 'does not exist'
    : isOpen
      ? 'differs from the claim in size, class or modes'
      : 'is bound to a different claim';
  const message = `volume "${claim.spec.volumeName}" ${why}`;
  if (claim.status.phase === 'Pending') return { events: [warning('FailedBinding', message)] };
  return { status: { phase: 'Lost' }, events: [warning('ClaimLost', message)] };
}

function provision({ claim, node, folders }: ClaimView, storageClass: StorageClass): Plan<Claim> {
  const { provisioner } = storageClass;
  if (!isBuiltIn(provisioner)) {
    if (lookUp(claim.metadata.annotations, WANTED_PROVISIONER) === provisioner) return {};
    const events = [normal('ExternalProvisioning', `Waiting for a volume to be created by ${provisioner}`)];
    return { ...amend(claim, { [WANTED_PROVISIONER]: provisioner }), events };
  }
  const draft = draftVolume(folders, { claim, claimRef: referenceTo(claim), storageClass, node });
  if (typeof draft === 'string') return { events: [warning('ProvisioningFailed', draft)] };
  const report = {
    event: (name: string) => normal('ProvisioningSucceeded', `Successfully provisioned volume ${name}`),
    happening: { what: 'volume-provisioned', message: 'no free volume fitted the claim' },
  };
  return { writes: [create(PersistentVolume, draft, report)] };
}

export function planClaim(view: ClaimView): Plan<Claim> {
  const { claim, volumes, classes, node } = view;
  const { volumeName, storageClassName } = claim.spec;
  if (volumeName) return bindNamed(claim, volumes[0]);
  if (isDeleting(claim)) return {};
  const reserved =
    volumes.find(({ spec }) => spec.claimRef?.uid === claim.metadata.uid) ??
    volumes.find((volume) => isReservedFor(volume, claim) && satisfiesClaim(volume, claim));
  if (reserved) return bind(claim, reserved);

  const storageClass = classes.find(({ metadata }) => metadata.name === storageClassName);
  if (storageClass?.volumeBindingMode === 'WaitForFirstConsumer' && !node) {
    return { events: [normal('WaitForFirstConsumer', 'waiting for first consumer to be created before binding')] };
  }
  const free = freeVolumesFor(claim, volumes).find(
    ({ spec }) => !node || matchesNodeSelector(spec.nodeAffinity?.required, node),
  );
  if (free) return bind(claim, free);
  if (storageClass && storageClass.provisioner !== NO_PROVISIONER) return provision(view, storageClass);
  // Admission gives a claim the default class, unless there was none at the time.
  const defaultClass = storageClassName === undefined && oldestFirst(classes.filter(isDefaultClass)).at(-1);
  if (defaultClass) return amend(claim, {}, { storageClassName: defaultClass.metadata.name });
  const why =
    storageClassName && !storageClass
      ? `the StorageClass "${storageClassName}" does not exist`
      : 'nothing provisions one';
  return { events: [warning('FailedBinding', `no free volume fits this claim, and ${why}`)] };
}

/** The term of free volumes, and of claims that name no volume yet. */
const UNBOUND = '';

export const byClaim = ({ spec: { claimRef } }: PersistentVolume): string[] => [
  claimRef ? keyOf({ namespace: claimRef.namespace, name: claimRef.name ?? '' }) : UNBOUND,
];
const byVolume = ({ spec }: Claim): string[] => [spec.volumeName ?? UNBOUND];

export const claimBinding: Controller['wire'] = (context) => {
  const { informers, flags } = context;
  const [claims, volumes] = [informers.of(PersistentVolumeClaim), informers.of(PersistentVolume)];
  const [classes, nodes] = [informers.of(StorageClass), informers.of(Node)];
  const claimsNaming = (name: string): string[] =>
    claims
      .index(byVolume)(name)
      .map(({ metadata }) => keyOf(metadata));

  return planEach(context, PersistentVolumeClaim, (claim) => {
    const { volumeName } = claim.spec;
    const candidates = volumeName
      ? [volumes.get(volumeName) ?? []].flat()
      : [keyOf(claim.metadata), UNBOUND].flatMap(volumes.index(byClaim));
    const node = nodes.get(lookUp(claim.metadata.annotations, SELECTED_NODE_ANNOTATION) ?? '');
    return planClaim({ claim, volumes: candidates, classes: classes.list(), node, folders: flags });
  })
    .watch(volumes, (volume) => [
      ...claimsNaming(volume.metadata.name),
      ...(volume.spec.claimRef ? byClaim(volume) : claimsNaming(UNBOUND)),
    ])
    .watch(classes, () => claimsNaming(UNBOUND))
    .watch(nodes, () => claimsNaming(UNBOUND), existenceOnly);
};
