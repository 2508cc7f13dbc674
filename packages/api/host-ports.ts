import type { Pod } from '#api/types';
import { isSidecar } from './pod-resources.ts';

export const EVERY_ADDRESS = '0.0.0.0';

export interface HostPort {
  readonly hostIP: string;
  readonly hostPort: number;
  readonly containerPort: number;
  readonly protocol: 'TCP' | 'UDP' | 'SCTP';
}

/** The node's ports that the pod holds for as long as it runs. */
export function hostPorts({ spec }: Pick<Pod, 'spec'>): HostPort[] {
  return [...(spec.initContainers?.filter(isSidecar) ?? []), ...spec.containers]
    .flatMap(({ ports = [] }) => ports)
    .flatMap(({ hostIP, hostPort, containerPort, protocol = 'TCP' }) =>
      hostPort ? [{ hostIP: hostIP || EVERY_ADDRESS, hostPort, containerPort, protocol }] : [],
    );
}

export function hostPortsClash(one: HostPort, other: HostPort): boolean {
  const shareAddress = one.hostIP === other.hostIP || one.hostIP === EVERY_ADDRESS || other.hostIP === EVERY_ADDRESS;
  return one.hostPort === other.hostPort && one.protocol === other.protocol && shareAddress;
}
