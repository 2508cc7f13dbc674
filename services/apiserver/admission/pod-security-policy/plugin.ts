import { sameJson } from '#api/equal';
import { describeFieldError } from '#api/field-error';
import { cloneJson } from '#api/json-value';
import { Pod } from '#api/kinds';
import type { Apiserver } from '../../apiserver.ts';
import { authenticated, serviceAccountUser } from '../../authentication/users.ts';
import { attributes } from '../../authorization/attributes.ts';
import type { AdmissionRequest } from '../../pipeline.ts';
import { CONTAINERS_CHANGE, CREATE, type Hook, mutating, refuse, validating } from '../plugin.ts';
import { podSecurityPolicies, PodSecurityPolicy } from './kind.ts';
import { applyPolicy, faultsUnder } from './rules.ts';

/** A pod must meet one of the policies that its creator or its service account may `use`. With no such policy, no pod runs. */
export function podSecurityPolicy(api: Apiserver): Hook[] {
  // Served only now, because charts take its presence to mean an old cluster.
  api.catalog.add(podSecurityPolicies());
  const policies = api.storage.mirror(PodSecurityPolicy);

  async function usable(
    { spec }: Pod,
    { request: { user, namespace } }: AdmissionRequest,
  ): Promise<PodSecurityPolicy[]> {
    const account = authenticated(serviceAccountUser({ namespace, name: spec.serviceAccountName ?? '' }));
    const inOrder = policies.list().sort((one, other) => (one.metadata.name < other.metadata.name ? -1 : 1));
    const permitted = inOrder.map(async (policy) => {
      const asked = attributes({ ...PodSecurityPolicy, verb: 'use', namespace, name: policy.metadata.name });
      const isAllowed =
        (await api.pipeline.authorize(account, asked)).allowed || (await api.pipeline.authorize(user, asked)).allowed;
      return isAllowed ? [policy] : [];
    });
    return (await Promise.all(permitted)).flat();
  }

  return [
    mutating(Pod, CREATE, async (pod, admission) => {
      const candidates = (await usable(pod, admission)).map(({ metadata: { name }, spec: policy }) => {
        const spec = cloneJson(pod.spec);
        applyPolicy(policy, spec);
        return { name, spec, fits: faultsUnder(policy, spec).length === 0 };
      });
      const fitting = candidates.filter(({ fits }) => fits);
      // A policy that takes the pod as it is comes before one that would change it.
      const chosen = fitting.find(({ spec }) => sameJson(spec, pod.spec)) ?? fitting[0];
      if (!chosen) return;
      pod.spec = chosen.spec;
      (pod.metadata.annotations ??= {})['kubernetes.io/psp'] = chosen.name;
    }),
    validating(Pod, CONTAINERS_CHANGE, async (pod, admission) => {
      if (sameJson(pod.spec, admission.before?.spec)) return;
      const faults = (await usable(pod, admission)).map(({ spec }) => faultsUnder(spec, pod.spec));
      if (faults.some((ofPolicy) => ofPolicy.length === 0)) return;
      const reasons = faults.flat().map((fault) => `${fault.path}: ${describeFieldError(fault)}`);
      throw refuse(admission, `PodSecurityPolicy: unable to admit pod: [${reasons.join(' ')}]`);
    }),
  ];
}
