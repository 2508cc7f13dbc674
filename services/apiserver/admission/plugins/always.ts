import { type Hook, refuse } from '../plugin.ts';

export const alwaysAdmit = (): Hook[] => [];

/** Makes a cluster read-only. The apiserver's own writes pass, or it could not start. */
export const alwaysDeny = (): Hook[] => [
  {
    stage: 'validate',
    applies: ({ request }) => request.user.name !== 'system:apiserver',
    run(admission) {
      throw refuse(admission, 'admission control is denying all modifications');
    },
  },
];
