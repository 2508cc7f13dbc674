import type { Container, Pod } from '#api/types';
import { addQuantities, toMillis, toNanos, toUnits } from './quantity.ts';

/** Quantities by resource name. */
export type Resources = ReadonlyMap<string, string>;

/** An init container that keeps running beside the others. */
export const isSidecar = ({ restartPolicy }: Container): boolean => restartPolicy === 'Always';

/** A quantity as a whole number: millicores for CPU, and bytes or pieces for the rest. */
export const amountOf = (resource: string, quantity: string | undefined): number =>
  resource === 'cpu' ? toMillis(quantity) : toUnits(quantity);

function add(total: Map<string, string>, more: Readonly<Record<string, string>> = {}): Map<string, string> {
  for (const [resource, quantity] of Object.entries(more)) {
    const soFar = total.get(resource);
    total.set(resource, soFar === undefined ? quantity : addQuantities(soFar, quantity));
  }
  return total;
}

function raise(peak: Map<string, string>, moment: Resources): void {
  for (const [resource, quantity] of moment) {
    if (!peak.has(resource) || toNanos(quantity) > toNanos(peak.get(resource))) peak.set(resource, quantity);
  }
}

/** The most that the containers need at one time. Init containers run one by one, beside the sidecars before them. */
export function containersPeak({ spec }: Pick<Pod, 'spec'>, side: 'requests' | 'limits'): Map<string, string> {
  const peak = new Map<string, string>();
  const running = new Map<string, string>();
  for (const container of spec.initContainers ?? []) {
    const own = container.resources?.[side] ?? {};
    // Only its own resources can peak now. Copying all that run beside it would take quadratic time.
    const beside = new Map(Object.keys(own).map((resource) => [resource, running.get(resource) ?? '0']));
    if (isSidecar(container)) add(running, own);
    else raise(peak, add(beside, own));
  }
  for (const container of spec.containers) add(running, container.resources?.[side]);
  raise(peak, running);
  return peak;
}

/** What the pod states for itself replaces its containers' total for that resource. */
const podTotal = (pod: Pick<Pod, 'spec'>, side: 'requests' | 'limits'): Map<string, string> =>
  new Map([...containersPeak(pod, side), ...Object.entries(pod.spec.resources?.[side] ?? {})]);

/** What a node must set aside for the pod. */
export const podRequests = (pod: Pick<Pod, 'spec'>): Resources => add(podTotal(pod, 'requests'), pod.spec.overhead);

/** Overhead raises a limit, and sets none where there was none. */
export function podLimits(pod: Pick<Pod, 'spec'>): Resources {
  const limits = podTotal(pod, 'limits');
  const overhead = Object.entries(pod.spec.overhead ?? {}).filter(([resource]) => toNanos(limits.get(resource)) > 0n);
  return add(limits, Object.fromEntries(overhead));
}
