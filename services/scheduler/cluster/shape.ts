import { controllerOf } from '#api/meta';
import { amountOf, podRequests } from '#api/pod-resources';
import type { Container, Pod, PodSpec, Volume } from '#api/types';

/** All that plugins see of a pod. The replicas of a workload have one shape, and so share every answer. */
export interface PodShape {
  /** Equal for equal shapes. */
  readonly key: string;
  readonly namespace: string;
  readonly labels: Readonly<Record<string, string>> | undefined;
  readonly controllerUid: string | undefined;
  readonly priority: number;
  /** Millicores, bytes or pieces, by resource. */
  readonly requests: ReadonlyMap<string, number>;
  readonly spec: PodSpec;
}

const MAX_REMEMBERED_SHAPES = 1000;
const remembered = new Map<string, PodShape>();

const trimContainer = ({ name, resources, ports, restartPolicy }: Container): Container => ({
  name,
  resources,
  ports,
  restartPolicy,
});

/** Volumes that any node can make are left out: the token's has a random name, which would make each pod unique. */
function trimVolume(volume: Volume, podName: string): Volume[] {
  const { name } = volume;
  if (volume.ephemeral) return [{ name, persistentVolumeClaim: { claimName: `${podName}-${name}` } }];
  const isAnywhere = volume.projected ?? volume.configMap ?? volume.secret ?? volume.downwardAPI ?? volume.emptyDir;
  return isAnywhere ? [] : [volume];
}

function trimSpec({ metadata, spec }: Pod): PodSpec {
  return {
    containers: spec.containers.map(trimContainer),
    initContainers: spec.initContainers?.map(trimContainer),
    volumes: spec.volumes?.flatMap((volume) => trimVolume(volume, metadata.name)),
    resources: spec.resources,
    overhead: spec.overhead,
    resourceClaims: spec.resourceClaims,
    nodeName: spec.nodeName,
    nodeSelector: spec.nodeSelector,
    affinity: spec.affinity,
    tolerations: spec.tolerations,
    topologySpreadConstraints: spec.topologySpreadConstraints,
  };
}

export function shapeOf(pod: Pod): PodShape {
  const { namespace = '', labels } = pod.metadata;
  const { priority = 0 } = pod.spec;
  const facts = { namespace, labels, controllerUid: controllerOf(pod)?.uid, priority, spec: trimSpec(pod) };
  const key = JSON.stringify(facts);
  const known = remembered.get(key);
  if (known) return known;
  const amounts = [...podRequests(pod)].map(([name, quantity]) => [name, amountOf(name, quantity)] as const);
  const shape = { ...facts, key, requests: new Map([['pods', 1], ...amounts]) };
  if (remembered.size >= MAX_REMEMBERED_SHAPES) remembered.clear();
  remembered.set(key, shape);
  return shape;
}
