import type { Pod } from '#api/types';
import { conditionHolds } from './conditions.ts';
import { isDeleting } from './meta.ts';

export const isPodReady = (pod: Pod): boolean => conditionHolds(pod.status.conditions, 'Ready');

/** Its containers have ended for good, and it holds no resources. */
export const isPodFinished = ({ status }: Pod): boolean => status.phase === 'Succeeded' || status.phase === 'Failed';

/** It counts towards its controller's replicas. */
export const isPodActive = (pod: Pod): boolean => !isPodFinished(pod) && !isDeleting(pod);
