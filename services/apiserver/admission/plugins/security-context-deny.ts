import { Pod } from '#api/kinds';
import { allContainers } from '#api/pod-references';
import { CONTAINERS_CHANGE, type Hook, refuse, validating } from '../plugin.ts';

const POD_FIELDS = ['supplementalGroups', 'seLinuxOptions', 'runAsUser', 'fsGroup'] as const;
const CONTAINER_FIELDS = ['seLinuxOptions', 'runAsUser'] as const;

/** Refuses a pod that picks its own user, groups or SELinux label. */
export const securityContextDeny = (): Hook[] => [
  validating(Pod, CONTAINERS_CHANGE, ({ spec }, admission) => {
    const ofPod = POD_FIELDS.find((field) => spec.securityContext?.[field] !== undefined);
    if (ofPod) throw refuse(admission, `pod.spec.securityContext.${ofPod} is forbidden`);
    for (const { name, securityContext } of allContainers(spec)) {
      const field = CONTAINER_FIELDS.find((candidate) => securityContext?.[candidate] !== undefined);
      if (field) throw refuse(admission, `securityContext.${field} of container "${name}" is forbidden`);
    }
  }),
];
