import { UserError } from '#process/errors';
import { bootstrapSigner, tokenCleaner } from './accounts/bootstrap-tokens.ts';
import { roleAggregationController } from './accounts/role-aggregation.ts';
import { rootCaPublisher } from './accounts/root-ca.ts';
import { serviceAccountController } from './accounts/service-accounts.ts';
import { tokenController } from './accounts/tokens.ts';
import { certificateApprover, certificateCleaner, certificateSigner } from './certificates/requests.ts';
import { garbageCollector } from './cleanup/garbage-collector.ts';
import { namespaceController } from './cleanup/namespaces.ts';
import { podGarbageCollector } from './cleanup/pods.ts';
import type { Controller } from './controller.ts';
import { endpointSliceController } from './network/endpoint-slices.ts';
import { endpointsController } from './network/endpoints.ts';
import { ingressController } from './network/ingresses.ts';
import { loadBalancerController } from './network/load-balancers.ts';
import { mirroringController } from './network/mirroring.ts';
import { nodeLifecycleController } from './nodes/lifecycle.ts';
import { podCidrController } from './nodes/pod-cidrs.ts';
import { taintEvictionController } from './nodes/taint-eviction.ts';
import { disruptionController } from './policy/disruption-budgets.ts';
import { quotaController } from './policy/quotas.ts';
import { claimProtectionController, ephemeralVolumeController } from './volumes/pod-claims.ts';
import { volumeController } from './volumes/volumes.ts';
import { autoscalerController } from './workloads/autoscaler/autoscaler.ts';
import { cronJobController } from './workloads/cron-job.ts';
import { daemonSetController } from './workloads/daemon-set.ts';
import { deploymentController } from './workloads/deployment/deployment.ts';
import { jobController, jobExpiryController } from './workloads/job/job.ts';
import { replicaSetController, replicationController } from './workloads/replica-set.ts';
import { statefulSetController } from './workloads/stateful-set.ts';

/** To add a controller, write its file and name it here. The order does not matter. */
const controllers: readonly Controller[] = [
  serviceAccountController,
  rootCaPublisher,
  tokenController,
  bootstrapSigner,
  tokenCleaner,
  roleAggregationController,
  certificateApprover,
  certificateCleaner,
  certificateSigner,

  replicaSetController,
  replicationController,
  deploymentController,
  statefulSetController,
  daemonSetController,
  jobController,
  jobExpiryController,
  cronJobController,
  autoscalerController,

  nodeLifecycleController,
  taintEvictionController,
  podCidrController,

  endpointsController,
  endpointSliceController,
  mirroringController,
  loadBalancerController,
  ingressController,

  volumeController,
  claimProtectionController,
  ephemeralVolumeController,

  disruptionController,
  quotaController,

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
