// The claims that pods use.
import { PersistentVolumeClaim, Pod } from '#api/kinds';
import { controlledBy, isDeleting, keyOf } from '#api/meta';
import type { Volume } from '#api/types';
import { create, type Plan } from '#client/plan';
import { type Controller, planEach, planMarked } from '../controller.ts';
import { dropFinalizer, hasFinalizer } from '../finalizers.ts';
import { existenceOnly } from '../indexes.ts';

/** Admission puts it on every claim. */
const PROTECTION = 'kubernetes.io/pvc-protection';

const ephemeralClaimName = ({ metadata }: Pod, { name }: Volume): string => `${metadata.name}-${name}`;

/** The keys of the claims that the pod may have mounted. */
function claimsInUse(pod: Pod): string[] {
  const { metadata, spec } = pod;
  if (!spec.nodeName || metadata.deletionGracePeriodSeconds === 0) return [];
  return (spec.volumes ?? []).flatMap((volume) => {
    const name = volume.ephemeral ? ephemeralClaimName(pod, volume) : volume.persistentVolumeClaim?.claimName;
    return name ? keyOf({ namespace: metadata.namespace, name }) : [];
  });
}

/** Holds a deleted claim until no pod uses it. */
export const claimProtectionController: Controller = {
  name: 'persistentvolumeclaim-protection-controller',
  wire(context) {
    const { informers } = context;
    const pods = informers.of(Pod);
    return planEach(context, PersistentVolumeClaim, async (claim) => {
      if (!isDeleting(claim) || !hasFinalizer(claim, PROTECTION)) return {};
      // The cache may not show a pod that has just been given a node.
      await informers.showWrite(Pod, undefined);
      const isInUse = pods.index(claimsInUse)(keyOf(claim.metadata)).length > 0;
      return { writes: isInUse ? [] : [dropFinalizer(PersistentVolumeClaim, claim, PROTECTION)] };
    }).watch(pods, claimsInUse, isDeleting);
  },
};

export function planEphemeralClaims(pod: Pod, exists: (name: string) => boolean): Plan<Pod> {
  const writes = (isDeleting(pod) ? [] : (pod.spec.volumes ?? [])).flatMap((volume) => {
    const [template, name] = [volume.ephemeral?.volumeClaimTemplate, ephemeralClaimName(pod, volume)];
    if (!template || exists(name)) return [];
    const metadata = {
      ...template.metadata,
      namespace: pod.metadata.namespace,
      name,
      ownerReferences: [controlledBy(Pod, pod)],
    };
    return create(PersistentVolumeClaim, { metadata, spec: template.spec });
  });
  return { writes };
}

const ephemeralClaims = (pod: Pod): string[] =>
  (pod.spec.volumes ?? [])
    .filter(({ ephemeral }) => ephemeral)
    .map((volume) => keyOf({ namespace: pod.metadata.namespace, name: ephemeralClaimName(pod, volume) }));

/** Makes the claim of each `ephemeral` volume. The pod owns it, so it goes with the pod. */
export const ephemeralVolumeController: Controller = {
  name: 'ephemeral-volume-controller',
  wire(context) {
    const [pods, claims] = [context.informers.of(Pod), context.informers.of(PersistentVolumeClaim)];
    return planMarked(context, Pod, (pod) =>
      planEphemeralClaims(pod, (name) => claims.get({ namespace: pod.metadata.namespace, name }) !== undefined),
    )
      .watch(pods, (pod) => (ephemeralClaims(pod).length > 0 ? [keyOf(pod.metadata)] : []), existenceOnly)
      .watch(claims, ({ metadata }) =>
        pods
          .index(ephemeralClaims)(keyOf(metadata))
          .map((pod) => keyOf(pod.metadata)),
      );
  },
};
