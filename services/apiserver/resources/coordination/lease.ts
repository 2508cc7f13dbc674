import { Lease } from '#api/kinds';
import { LEADER_NAMESPACE, termOf } from '#api/term';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, textColumn } from '../columns.ts';
import { checking } from '../validation/field.ts';

export const leases = defineResource(Lease, {
  // A full etcd must not make nodes and leaders look dead.
  essential: true,
  createOnUpdate: true,
  updateNeedsVersion: true,
  applyDefaults({ spec }) {
    // These are for coordinated leader election, which 1.34 ships switched off.
    delete spec.strategy;
    delete spec.preferredHolder;
  },
  validate: checking((lease) => {
    lease.at('spec').at('leaseDurationSeconds').atLeast(1);
    lease.at('spec').at('leaseTransitions').atLeast(0);
  }),
  // The write that deposes a leader also removes the key that each of its own writes is compared with.
  claims: (lease) =>
    lease.metadata.namespace === LEADER_NAMESPACE && lease.spec.holderIdentity ? [`term/${termOf(lease)}`] : [],
  columns: [textColumn('Holder', ({ spec }) => spec.holderIdentity ?? ''), ageColumn],
});
