import { UserError } from '#process/errors';
import { rootCaPublisher } from './accounts/root-ca.ts';
import { serviceAccountController } from './accounts/service-accounts.ts';
import { garbageCollector } from './cleanup/garbage-collector.ts';
import { namespaceController } from './cleanup/namespaces.ts';
import { podGarbageCollector } from './cleanup/pods.ts';
import type { Controller } from './controller.ts';
import { endpointSliceController } from './network/endpoint-slices.ts';
import { endpointsController } from './network/endpoints.ts';
import { mirroringController } from './network/mirroring.ts';
import { nodeLifecycleController } from './nodes/lifecycle.ts';
import { podCidrController } from './nodes/pod-cidrs.ts';
import { taintEvictionController } from './nodes/taint-eviction.ts';
import { daemonSetController } from './workloads/daemon-set.ts';
import { jobController, jobExpiryController } from './workloads/job/job.ts';
import { statefulSetController } from './workloads/stateful-set.ts';
import { deploymentController } from './workloads/deployment/deployment.ts';
import { replicaSetController, replicationController } from './workloads/replica-set.ts';

/** To add a controller, write its file and name it here. The order does not matter. */
const controllers: readonly Controller[] = [
  serviceAccountController,
  rootCaPublisher,

  replicaSetController,
  replicationController,
  deploymentController,
  statefulSetController,
  daemonSetController,
  jobController,
  jobExpiryController,

  nodeLifecycleController,
  taintEvictionController,
  podCidrController,

  endpointsController,
  endpointSliceController,
  mirroringController,

  garbageCollector,
  podGarbageCollector,
  namespaceController,
];

/** Reads `--controllers`. */
export function chooseControllers(choices: readonly string[]): Controller[] {
  const names = controllers.map(({ name }) => name);
  const unknown = choices.find((choice) => choice !== '*' && !names.includes(choice.replace(/^-/, '')));
  if (unknown) throw new UserError(`--controllers: "${unknown}" is none of ${names.toSorted().join(', ')}`);
  return controllers.filter(
    ({ name }) => choices.includes(name) || (choices.includes('*') && !choices.includes(`-${name}`)),
  );
}
