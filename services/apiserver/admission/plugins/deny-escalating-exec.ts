import { notFound } from '#api/errors';
import { Pod } from '#api/kinds';
import { allContainers } from '#api/pod-references';
import type { PodSpec } from '#api/types';
import type { Apiserver } from '../../apiserver.ts';
import { type Hook, refuse } from '../plugin.ts';

function hostAccess(spec: PodSpec): string | undefined {
  if (spec.hostNetwork) return 'a container using host network';
  if (spec.hostPID) return 'a container using host pid';
  if (spec.hostIPC) return 'a container using host ipc';
  return allContainers(spec).some(({ securityContext }) => securityContext?.privileged)
    ? 'a privileged container'
    : undefined;
}

/** Refuses exec and attach to a pod through which one could reach its node. */
export const denyEscalatingExec = ({ storage }: Apiserver): Hook[] => [
  {
    stage: 'validate',
    applies: ({ operation, request: { resource, subresource } }) =>
      operation === 'CONNECT' && resource === 'pods' && (subresource === 'exec' || subresource === 'attach'),
    run(admission) {
      const pod = storage.get(Pod, admission.request);
      if (!pod) throw notFound(Pod, admission.name);
      const access = hostAccess(pod.spec);
      if (access) throw refuse(admission, `cannot exec into or attach to ${access}`);
    },
  },
];
