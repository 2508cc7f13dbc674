import type { Lease } from '#api/types';

/**
 * Names one unbroken hold of a leader's Lease. The apiserver keeps a key by this name for as long as the hold lasts,
 * and a write that carries the term commits only if that key exists.
 */
export function termOf({ metadata, spec }: Lease): string {
  return `${metadata.namespace}/${metadata.name}/${spec?.leaseTransitions ?? 0}/${spec?.holderIdentity}`;
}

/** The namespace whose Leases have terms. */
export const LEADER_NAMESPACE = 'kube-system';
