// What a node says of itself.
import { withCondition } from '#api/conditions';
import { sameJson } from '#api/equal';
import { toTime } from '#api/time';
import type { NodeCondition, NodeStatus } from '#api/types';
import { KUBERNETES_VERSION } from '#api/version';
import type { NodeContext } from '../context.ts';
import type { Image } from '../runtime/runtime.ts';
import { allocatableOf } from './capacity.ts';

const MAX_REPORTED_IMAGES = 50;

const GO_ARCHITECTURES: Record<string, string> = { x64: 'amd64', ppc64: 'ppc64le' };
export const ARCHITECTURE = GO_ARCHITECTURES[process.arch] ?? process.arch;

export interface Pressure {
  readonly memory: boolean;
  readonly disk: boolean;
}

export interface NodeFindings {
  readonly nowMs: number;
  readonly port: number;
  readonly runtimeVersion: string;
  readonly images: readonly Image[];
  readonly pressure: Pressure;
  /** Why the node cannot run pods, if it cannot. */
  readonly trouble: string | undefined;
}

function conditionsOf({ pressure, trouble }: NodeFindings): NodeCondition[] {
  const condition = (type: string, holds: boolean, reason: string, message: string): NodeCondition => ({
    type,
    status: holds ? 'True' : 'False',
    reason,
    message,
  });
  return [
    pressure.memory
      ? condition('MemoryPressure', true, 'KubeletHasInsufficientMemory', 'kubelet has insufficient memory available')
      : condition('MemoryPressure', false, 'KubeletHasSufficientMemory', 'kubelet has sufficient memory available'),
    pressure.disk
      ? condition('DiskPressure', true, 'KubeletHasDiskPressure', 'kubelet has disk pressure')
      : condition('DiskPressure', false, 'KubeletHasNoDiskPressure', 'kubelet has no disk pressure'),
    condition('PIDPressure', false, 'KubeletHasSufficientPID', 'kubelet has sufficient PID available'),
    trouble === undefined
      ? condition('Ready', true, 'KubeletReady', 'kubelet is posting ready status')
      : condition('Ready', false, 'KubeletNotReady', trouble),
  ];
}

/** It keeps what others added: conditions of their own, and extended resources. */
export function nodeStatusOf(
  stored: NodeStatus,
  findings: NodeFindings,
  context: Pick<NodeContext, 'node' | 'machine'>,
): NodeStatus {
  const { nowMs, port, runtimeVersion, images } = findings;
  const { bootId, kernelVersion, osImage } = context.machine.facts;
  const { name, ip } = context.node;
  const capacity = { ...stored.capacity, ...allocatableOf(context) };
  const largestImages = images
    .toSorted((a, b) => b.sizeBytes - a.sizeBytes || a.id.localeCompare(b.id))
    .slice(0, MAX_REPORTED_IMAGES);
  return {
    ...stored,
    capacity,
    allocatable: capacity,
    addresses: [
      { type: 'InternalIP', address: ip },
      { type: 'Hostname', address: name },
    ],
    daemonEndpoints: { kubeletEndpoint: { Port: port } },
    conditions: conditionsOf(findings).reduce(
      (conditions, next) => withCondition(conditions, { ...next, lastHeartbeatTime: toTime(nowMs) }, nowMs),
      stored.conditions ?? [],
    ),
    images:
      largestImages.length > 0
        ? largestImages.map(({ names, sizeBytes }) => ({ names: names.toSorted(), sizeBytes }))
        : undefined,
    nodeInfo: {
      machineID: '',
      systemUUID: '',
      bootID: bootId,
      kernelVersion,
      osImage,
      operatingSystem: 'linux',
      architecture: ARCHITECTURE,
      containerRuntimeVersion: runtimeVersion,
      kubeletVersion: KUBERNETES_VERSION,
      kubeProxyVersion: '',
    },
  };
}

export function differsBeyondHeartbeats(one: NodeStatus, other: NodeStatus): boolean {
  const timeless = (status: NodeStatus): NodeStatus => ({
    ...status,
    conditions: status.conditions?.map((condition) => ({ ...condition, lastHeartbeatTime: undefined })),
  });
  return !sameJson(timeless(one), timeless(other));
}
