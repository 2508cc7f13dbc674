import { ReplicaSet } from '#api/kinds';
import { type Column, defineResource } from '../../registry/definition.ts';
import { ageColumn, countColumn } from '../columns.ts';
import { applyPodSpecDefaults } from '../pod-spec/defaults.ts';
import { checking } from '../validation/field.ts';
import { checkCounts, checkWorkload, REPLICA_SCALE, templateColumns, templateWarnings } from './workload.ts';

type Replicated = { spec: { replicas?: number } } & Pick<ReplicaSet, 'status' | 'metadata' | 'kind' | 'apiVersion'>;

export const replicaColumns: Column<Replicated>[] = [
  countColumn('Desired', ({ spec }) => spec.replicas),
  countColumn('Current', ({ status }) => status.replicas),
  countColumn('Ready', ({ status }) => status.readyReplicas),
  ageColumn,
];

export const REPLICA_COUNTS = ['fullyLabeledReplicas', 'readyReplicas', 'availableReplicas'];

export const replicaSets = defineResource(ReplicaSet, {
  shortNames: ['rs'],
  categories: ['all'],
  generation: true,
  scale: REPLICA_SCALE,
  applyDefaults({ spec, status }) {
    spec.replicas ??= 1;
    if (spec.template) applyPodSpecDefaults(spec.template.spec);
    delete status.terminatingReplicas;
  },
  validate: checking((set) => checkWorkload(set.at('spec'), 'ReplicaSet')),
  immutable: ['spec.selector'],
  warnings: templateWarnings,
  status: { validate: checking((set) => checkCounts(set.at('status'), ...REPLICA_COUNTS)) },
  selectableFields: { 'status.replicas': ({ status }: ReplicaSet) => String(status.replicas) },
  columns: [...replicaColumns, ...templateColumns],
});
