// What a pod can be told of itself, in its environment or in a volume.
import { lookUp } from '#api/meta';
import { toNanos } from '#api/quantity';
import type { Pod, ResourceFieldSelector } from '#api/types';
import { membersOf } from '../pods/members.ts';

export interface Addresses {
  readonly podIP: string;
  readonly hostIP: string;
}

const asLines = (map: Record<string, string> = {}): string =>
  Object.keys(map)
    .sort()
    .map((key) => `${key}=${JSON.stringify(map[key])}`)
    .join('\n');

export function fieldValue({ metadata, spec }: Pod, fieldPath: string, { podIP, hostIP }: Addresses): string {
  const [, map, key = ''] = /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(fieldPath) ?? [];
  if (map) return lookUp(map === 'labels' ? metadata.labels : metadata.annotations, key) ?? '';
  const fields: Record<string, string> = {
    'metadata.name': metadata.name,
    'metadata.namespace': metadata.namespace ?? '',
    'metadata.uid': metadata.uid,
    'metadata.labels': asLines(metadata.labels),
    'metadata.annotations': asLines(metadata.annotations),
    'spec.nodeName': spec.nodeName ?? '',
    'spec.serviceAccountName': spec.serviceAccountName ?? '',
    'status.hostIP': hostIP,
    'status.hostIPs': hostIP,
    'status.podIP': podIP,
    'status.podIPs': podIP,
  };
  const value = lookUp(fields, fieldPath);
  if (value === undefined) throw new Error(`unsupported fieldPath: ${fieldPath}`);
  return value;
}

/** In units of the divisor, rounded up. A container without a limit may use all that the node has. */
export function resourceValue(
  pod: Pod,
  { containerName, resource, divisor }: ResourceFieldSelector,
  allocatable: Readonly<Record<string, string>>,
): string {
  const container = membersOf(pod).find((member) => member.container.name === containerName)?.container;
  if (container === undefined) throw new Error(`the pod has no container named "${containerName}"`);
  const [side, name = ''] = resource.split(/\.(.*)/);
  const amount =
    side === 'limits'
      ? toNanos(lookUp(container.resources?.limits, name)) || toNanos(lookUp(allocatable, name))
      : toNanos(lookUp(container.resources?.requests, name));
  const unit = toNanos(divisor) || toNanos('1');
  return String((amount + unit - 1n) / unit);
}
