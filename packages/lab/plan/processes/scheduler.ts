import { apiAccessFlags, electionFlags, type Recipe, serviceFlags } from '../recipe.ts';

export const scheduler: Recipe = (ingredients) => ({
  ...serviceFlags('scheduler', 'schedulerHealth', ingredients),
  ...apiAccessFlags('scheduler', { user: 'system:kube-scheduler', usages: ['client'] }, ingredients),
  ...electionFlags('scheduler', ingredients),
});
