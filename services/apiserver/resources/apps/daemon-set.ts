import { sameJson } from '#api/equal';
import { DaemonSet } from '#api/kinds';
import type { DaemonSetUpdateStrategy } from '#api/types';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, countColumn, showLabels, textColumn } from '../columns.ts';
import { applyPodSpecDefaults } from '../pod-spec/defaults.ts';
import { checking, type Field } from '../validation/field.ts';
import { checkCountOrPercent, countOrPercentOf } from '../validation/formats.ts';
import { checkCounts, checkWorkload, templateColumns, templateWarnings } from './workload.ts';

const TEMPLATE_GENERATION = 'deprecated.daemonset.template.generation';

const templateGenerationOf = ({ metadata }: DaemonSet): number =>
  Number(metadata.annotations?.[TEMPLATE_GENERATION]) || 0;

function setTemplateGeneration({ metadata }: DaemonSet, generation: number): void {
  metadata.annotations = { ...metadata.annotations, [TEMPLATE_GENERATION]: String(generation) };
}

function checkStrategy(strategy: Field<DaemonSetUpdateStrategy>): void {
  strategy.holding(strategy.value.type).oneOf('RollingUpdate', 'OnDelete');
  if (strategy.value.type !== 'RollingUpdate') return;
  const rolling = strategy.at('rollingUpdate');
  const [unavailable, surge] = [rolling.at('maxUnavailable'), rolling.at('maxSurge')];
  checkCountOrPercent(unavailable, 100);
  checkCountOrPercent(surge, 100);
  // On each node the new pod starts either before the old one stops or after.
  const [stopsFirst, startsFirst] = [countOrPercentOf(unavailable.value) !== 0, countOrPercentOf(surge.value) !== 0];
  if (stopsFirst && startsFirst) surge.invalid('may not be set when maxUnavailable is non-zero');
  if (!stopsFirst && !startsFirst) unavailable.missing('cannot be 0 when maxSurge is 0');
}

export const daemonSets = defineResource(DaemonSet, {
  shortNames: ['ds'],
  categories: ['all'],
  generation: true,
  applyDefaults({ spec }) {
    spec.revisionHistoryLimit ??= 10;
    const strategy = (spec.updateStrategy ??= {});
    strategy.type ??= 'RollingUpdate';
    if (strategy.type === 'RollingUpdate')
      strategy.rollingUpdate = { maxUnavailable: 1, maxSurge: 0, ...strategy.rollingUpdate };
    applyPodSpecDefaults(spec.template.spec);
  },
  prepareCreate: (set) => setTemplateGeneration(set, Math.max(1, templateGenerationOf(set))),
  prepareUpdate(set, before) {
    setTemplateGeneration(
      set,
      templateGenerationOf(before) + (sameJson(set.spec.template, before.spec.template) ? 0 : 1),
    );
  },
  validate: checking((set) => {
    checkWorkload(set.at('spec'), 'DaemonSet');
    set.at('spec').at('updateStrategy').ifSet(checkStrategy);
  }),
  immutable: ['spec.selector'],
  warnings: templateWarnings,
  status: { validate: checking((set) => checkCounts(set.at('status'))) },
  columns: [
    countColumn('Desired', ({ status }) => status.desiredNumberScheduled),
    countColumn('Current', ({ status }) => status.currentNumberScheduled),
    countColumn('Ready', ({ status }) => status.numberReady),
    countColumn('Up-to-date', ({ status }) => status.updatedNumberScheduled),
    countColumn('Available', ({ status }) => status.numberAvailable),
    textColumn('Node Selector', ({ spec }) => showLabels(spec.template.spec.nodeSelector)),
    ageColumn,
    ...templateColumns,
  ],
});
