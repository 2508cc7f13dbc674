import { PodDisruptionBudget } from '#api/kinds';
import { pathSegmentProblems } from '#api/names';
import { defineResource } from '../../registry/definition.ts';
import { checkCounts } from '../apps/workload.ts';
import { ageColumn, countColumn, textColumn } from '../columns.ts';
import { checkConditions } from '../validation/conditions.ts';
import { checking } from '../validation/field.ts';
import { checkCountOrPercent } from '../validation/formats.ts';
import { checkLabelSelector } from '../validation/selectors.ts';

export const podDisruptionBudgets = defineResource(PodDisruptionBudget, {
  shortNames: ['pdb'],
  nameProblems: pathSegmentProblems,
  generation: true,
  updateNeedsVersion: true,
  validate: checking((budget) => {
    const spec = budget.at('spec');
    const { minAvailable, maxUnavailable } = spec.value;
    if (minAvailable !== undefined && maxUnavailable !== undefined)
      spec.invalid('minAvailable and maxUnavailable cannot be both set');
    checkCountOrPercent(spec.at('minAvailable'), 100);
    checkCountOrPercent(spec.at('maxUnavailable'), 100);
    checkLabelSelector(spec.at('selector'));
    spec.at('unhealthyPodEvictionPolicy').oneOf('AlwaysAllow', 'IfHealthyBudget');
  }),
  status: {
    validate: checking((budget) => {
      checkCounts(budget.at('status'));
      checkConditions(budget.at('status').at('conditions'));
    }),
  },
  columns: [
    textColumn('Min Available', ({ spec }) => String(spec.minAvailable ?? 'N/A')),
    textColumn('Max Unavailable', ({ spec }) => String(spec.maxUnavailable ?? 'N/A')),
    countColumn('Allowed Disruptions', ({ status }) => status.disruptionsAllowed),
    ageColumn,
  ],
});
