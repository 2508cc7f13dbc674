import { apiAccessFlags, type Recipe, timelineFlags } from '../recipe.ts';
import { endpointsOf } from '../site.ts';

/** Within the host's folder. The supervisor makes it, and puts the token and its socket there. */
export const DASHBOARD_FOLDER = 'dashboard';

/** It has no port on the lab's network, not even for its health, so no pod can reach it. */
export const dashboard: Recipe = (ingredients) => ({
  ...timelineFlags('dashboard', ingredients),
  ...apiAccessFlags('dashboard', { user: 'system:pinnace-dashboard', usages: ['client'] }, ingredients),
  'rest-apiservers': endpointsOf(ingredients.site, 'apiserver', 'api').join(','),
  'supervisor-dir': ingredients.files.path(DASHBOARD_FOLDER),
});
