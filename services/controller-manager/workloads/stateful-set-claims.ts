// Each pod of a StatefulSet has its own PersistentVolumeClaims, which outlive it unless the retention policy says otherwise.
import { sameJson } from '#api/equal';
import { PersistentVolumeClaim, Pod, StatefulSet } from '#api/kinds';
import { controlledBy, isDeleting } from '#api/meta';
import type { OwnerReference, Volume } from '#api/types';
import { create, update, type Write } from '#client/plan';
import { unlessEmpty } from '../numbers.ts';

export type ClaimFinder = (name: string) => PersistentVolumeClaim | undefined;

const claimName = (template: PersistentVolumeClaim, podName: string): string => `${template.metadata.name}-${podName}`;

export function volumesFor({ spec }: StatefulSet, podName: string, others: readonly Volume[] = []): Volume[] {
  const claimed = (spec.volumeClaimTemplates ?? []).map((template) => ({
    name: template.metadata.name,
    persistentVolumeClaim: { claimName: claimName(template, podName) },
  }));
  return [...claimed, ...others.filter(({ name }) => !claimed.some((volume) => volume.name === name))];
}

/** The garbage collector deletes a claim with its owner: the pod when that is scaled away, or else the set. */
function ownersFor(set: StatefulSet, surplusPod: Pod | undefined): OwnerReference[] {
  const { whenScaled, whenDeleted } = set.spec.persistentVolumeClaimRetentionPolicy ?? {};
  if (surplusPod && whenScaled === 'Delete') return [controlledBy(Pod, surplusPod)];
  return whenDeleted === 'Delete' ? [controlledBy(StatefulSet, set)] : [];
}

export function createMissingClaims(set: StatefulSet, podName: string, findClaim: ClaimFinder): Write[] {
  return (set.spec.volumeClaimTemplates ?? [])
    .filter((template) => !findClaim(claimName(template, podName)))
    .map((template) => {
      const metadata = {
        namespace: set.metadata.namespace,
        name: claimName(template, podName),
        labels: { ...template.metadata.labels, ...set.spec.selector.matchLabels },
        annotations: template.metadata.annotations,
        ownerReferences: unlessEmpty(ownersFor(set, undefined)),
      };
      return create(PersistentVolumeClaim, { metadata, spec: template.spec });
    });
}

const claimsOf = ({ spec }: StatefulSet, podName: string, findClaim: ClaimFinder): PersistentVolumeClaim[] =>
  (spec.volumeClaimTemplates ?? []).flatMap((template) => findClaim(claimName(template, podName)) ?? []);

/** Whether a claim of an earlier pod of this name is on its way out. The next pod waits for a fresh one. */
export const hasDoomedClaim = (set: StatefulSet, podName: string, findClaim: ClaimFinder): boolean =>
  claimsOf(set, podName, findClaim).some(
    (claim) =>
      isDeleting(claim) || claim.metadata.ownerReferences?.some(({ kind, name }) => kind === 'Pod' && name === podName),
  );

export function applyRetention(set: StatefulSet, pod: Pod, isSurplus: boolean, findClaim: ClaimFinder): Write[] {
  return claimsOf(set, pod.metadata.name, findClaim).flatMap((claim) => {
    const { ownerReferences: before = [] } = claim.metadata;
    const others = before.filter(({ uid }) => uid !== set.metadata.uid && uid !== pod.metadata.uid);
    if (others.some(({ controller }) => controller)) return [];
    const ownerReferences = [...others, ...ownersFor(set, isSurplus ? pod : undefined)];
    if (sameJson(ownerReferences, before)) return [];
    return update(PersistentVolumeClaim, { ...claim, metadata: { ...claim.metadata, ownerReferences } });
  });
}
