// A resize is a wish like a new pod's requests: the node grants it only if it has the room.
import { sameJson } from '#api/equal';
import type { Container, Pod, ResourceRequirements } from '#api/types';
import { type Quantities, shortage } from './admission.ts';
import { membersOf } from './members.ts';
import { containerStatusesOf } from './remembered-runs.ts';
import type { PendingResize } from './view.ts';

export interface Grant {
  /** The pod as it is to run, with its old resources while a resize is pending. */
  readonly pod: Pod;
  readonly pending?: PendingResize;
}

function withResources(pod: Pod, holders: readonly { name: string; resources?: ResourceRequirements }[]): Pod {
  const replace = (container: Container): Container => ({
    ...container,
    resources: holders.find(({ name }) => name === container.name)?.resources ?? container.resources,
  });
  const { initContainers, containers } = pod.spec;
  return {
    ...pod,
    spec: { ...pod.spec, initContainers: initContainers?.map(replace), containers: containers.map(replace) },
  };
}

/** `current` is the pod as it was last granted. A new kubelet has only the status to go by. */
export function grantResources(
  wanted: Pod,
  current: Pod | undefined,
  neighbours: () => Pod[],
  allocatable: Quantities,
): Grant {
  const holders = current ? membersOf(current).map(({ container }) => container) : containerStatusesOf(wanted.status);
  const unchanged = withResources(wanted, holders);
  const lack = sameJson(unchanged.spec, wanted.spec) ? undefined : shortage(wanted, neighbours(), allocatable);
  if (lack === undefined) return { pod: wanted };
  const reason = shortage(wanted, [], allocatable) ? 'Infeasible' : 'Deferred';
  return { pod: unchanged, pending: { reason, message: lack.message.replace(/^Pod was rejected: /, '') } };
}
