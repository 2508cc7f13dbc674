import { ReplicationController } from '#api/kinds';
import { defineResource } from '../../registry/definition.ts';
import { REPLICA_COUNTS, replicaColumns } from '../apps/replica-set.ts';
import {
  checkCounts,
  checkLastingTemplate,
  checkSelectsTemplate,
  REPLICA_SCALE,
  templateWarnings,
} from '../apps/workload.ts';
import { containerColumns, showLabels, wideColumn } from '../columns.ts';
import { applyPodSpecDefaults } from '../pod-spec/defaults.ts';
import { checking } from '../validation/field.ts';

export const replicationControllers = defineResource(ReplicationController, {
  shortNames: ['rc'],
  categories: ['all'],
  generation: true,
  scale: REPLICA_SCALE,
  orphansByDefault: true,
  applyDefaults({ metadata, spec }) {
    spec.replicas ??= 1;
    if (!spec.template) return;
    applyPodSpecDefaults(spec.template.spec);
    const labels = spec.template.metadata?.labels;
    spec.selector ??= labels && { ...labels };
    metadata.labels ??= labels && { ...labels };
  },
  validate: checking((controller) => {
    const spec = controller.at('spec');
    spec.at('replicas').atLeast(0);
    spec.at('minReadySeconds').atLeast(0);
    spec.at('selector').required();
    spec
      .at('template')
      .required()
      .ifSet((template) => {
        checkSelectsTemplate(template, { matchLabels: spec.value.selector });
        checkLastingTemplate(template, 'ReplicationController');
      });
  }),
  warnings: templateWarnings,
  status: { validate: checking((controller) => checkCounts(controller.at('status'), ...REPLICA_COUNTS)) },
  selectableFields: { 'status.replicas': ({ status }: ReplicationController) => String(status.replicas) },
  columns: [
    ...replicaColumns,
    ...containerColumns(({ spec }: ReplicationController) => spec.template?.spec),
    wideColumn('Selector', ({ spec }) => showLabels(spec.selector)),
  ],
});
