import { PersistentVolumeClaim } from '#api/kinds';
import { isDeleting } from '#api/meta';
import { matchesNodeSelector } from '#api/node-selector';
import type { PersistentVolume, StorageClass } from '#api/types';
import { freeVolumesFor, isReservedFor, NO_PROVISIONER, SELECTED_NODE_ANNOTATION } from '#api/volume-match';
import type { NodeState } from '../cluster/node-state.ts';
import type { PodShape } from '../cluster/shape.ts';
import { type ClusterView, fits, type PodRules, type Prerequisite, type SchedulerPlugin } from '../framework/plugin.ts';

const outOfReach = ["node(s) didn't match PersistentVolume's node affinity"];
const noVolume = ["node(s) didn't find available persistent volumes to bind"];
const takenByAnother = [
  'node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod',
];

const claimNamesOf = ({ spec }: PodShape): string[] =>
  spec.volumes?.flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []) ?? [];

const reaches = (volume: PersistentVolume, node: NodeState): boolean =>
  matchesNodeSelector(volume.spec.nodeAffinity?.required, node);

function canProvision({ provisioner, allowedTopologies = [] }: StorageClass, node: NodeState): boolean {
  const isAllowed = allowedTopologies.some(({ matchLabelExpressions = [] }) =>
    matchLabelExpressions.every(({ key, values }) => values.some((value) => value === node.label(key))),
  );
  return provisioner !== NO_PROVISIONER && (allowedTopologies.length === 0 || isAllowed);
}

/** A claim that waits for its first consumer is told the pod's node. The volume controller finds or makes a volume there. */
function delayedClaimRules(claim: PersistentVolumeClaim, storageClass: StorageClass, cluster: ClusterView): PodRules {
  const { metadata } = claim;
  const waitingFor = `claim "${metadata.name}" to be bound`;
  const justWait = (): Prerequisite[] => [{ waitingFor }];
  const volumes = cluster.volumes.list();
  const reserved = volumes.find((volume) => isReservedFor(volume, claim));
  if (reserved) return { filter: (node) => (reaches(reserved, node) ? fits : outOfReach), prerequisites: justWait };
  const free = freeVolumesFor(claim, volumes);
  const canSupply = (node: NodeState): boolean =>
    canProvision(storageClass, node) || free.some((volume) => reaches(volume, node));
  // A choice stands unless its node is gone, or another claim took the last volume there.
  const selected = cluster.nodes.find(({ name }) => name === metadata.annotations?.[SELECTED_NODE_ANNOTATION]);
  if (selected && canSupply(selected)) {
    return { filter: ({ name }) => (name === selected.name ? fits : noVolume), prerequisites: justWait };
  }
  return {
    filter: (node) => (canSupply(node) ? fits : noVolume),
    prerequisites({ name }) {
      const annotations = { [SELECTED_NODE_ANNOTATION]: name };
      const patch = { metadata: { resourceVersion: metadata.resourceVersion, annotations } };
      return [{ waitingFor, write: { kind: PersistentVolumeClaim, ref: metadata, patch } }];
    },
  };
}

function claimRules(namespace: string, name: string, cluster: ClusterView): PodRules {
  const claim = cluster.claims.get({ namespace, name });
  if (!claim) return { refusal: `persistentvolumeclaim "${name}" not found` };
  if (isDeleting(claim)) return { refusal: `persistentvolumeclaim "${name}" is being deleted` };
  const { volumeName = '', storageClassName = '' } = claim.spec;
  if (claim.status.phase === 'Bound' || claim.status.phase === 'Lost') {
    const volume = cluster.volumes.get(volumeName);
    if (!volume)
      return { refusal: `persistentvolumeclaim "${name}" bound to non-existent persistentvolume "${volumeName}"` };
    return { filter: (node) => (reaches(volume, node) ? fits : outOfReach) };
  }
  const storageClass = cluster.storageClasses.get(storageClassName);
  if (storageClass?.volumeBindingMode === 'WaitForFirstConsumer') {
    const isUnderWay = volumeName === '' || cluster.volumes.list().some((volume) => isReservedFor(volume, claim));
    if (isUnderWay) return delayedClaimRules(claim, storageClass, cluster);
  }
  return { refusal: 'pod has unbound immediate PersistentVolumeClaims' };
}

export const checkVolumeBinding: SchedulerPlugin = {
  name: 'CheckVolumeBinding',
  retryOn: ['node-added', 'node-changed', 'storage-changed'],
  forPod(pod, cluster) {
    const rules = [...new Set(claimNamesOf(pod))].map((name) => claimRules(pod.namespace, name, cluster));
    if (rules.length === 0) return {};
    return {
      refusal: rules.find(({ refusal }) => refusal)?.refusal,
      filter: (node) => [...new Set(rules.flatMap(({ filter }) => filter?.(node) ?? fits))],
      prerequisites: (node) => rules.flatMap(({ prerequisites }) => prerequisites?.(node) ?? []),
    };
  },
};

/** A `ReadWriteOncePod` claim serves one pod in the whole cluster. */
export const noClaimConflict: SchedulerPlugin = {
  name: 'NoClaimConflict',
  retryOn: ['pod-removed', 'storage-changed'],
  forPod(pod, { claims }) {
    const { namespace } = pod;
    const exclusive = claimNamesOf(pod).filter((name) =>
      claims.get({ namespace, name })?.spec.accessModes?.includes('ReadWriteOncePod'),
    );
    if (exclusive.length === 0) return {};
    let users = 0;
    return {
      observe({ shape }, _, change) {
        const isUser = shape.namespace === namespace && claimNamesOf(shape).some((name) => exclusive.includes(name));
        if (isUser) users += change;
        return isUser ? 'everywhere' : [];
      },
      filter: () => (users > 0 ? takenByAnother : fits),
    };
  },
};
