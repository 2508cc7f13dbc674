import { canonicalQuantity } from '#api/quantity';
import type { NodeContext } from '../context.ts';

/** Nothing is held back for the system, so this is the node's capacity as well. */
export function allocatableOf({ node, machine }: Pick<NodeContext, 'node' | 'machine'>): Record<string, string> {
  const disk = canonicalQuantity(`${Math.floor(machine.facts.diskBytes / 1024)}Ki`) ?? '0';
  return { ...node.budget, 'ephemeral-storage': disk, pods: canonicalQuantity(String(node.maxPods)) ?? '0' };
}
