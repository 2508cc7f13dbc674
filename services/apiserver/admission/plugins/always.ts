import { type Hook, refuse } from '../plugin.ts';

export const alwaysAdmit = (): Hook[] => [];

/** Makes a cluster read-only. */
export const alwaysDeny = (): Hook[] => [
  {
    stage: 'validate',
    run(admission) {
      throw refuse(admission, 'admission control is denying all modifications');
    },
  },
];
