import { ComponentStatus, Lease } from '#api/kinds';
import { LEADER_NAMESPACE } from '#api/term';
import type { ComponentCondition } from '#api/types';
import { messageOf } from '#process/errors';
import { defineResource, type RequestContext } from '../../registry/definition.ts';
import { textColumn } from '../columns.ts';

const HEALTHY = { type: 'Healthy', status: 'True', message: 'ok' };
const unhealthy = (message: string): ComponentCondition => ({ type: 'Healthy', status: 'False', message });

/** These may run on any host, so their Lease is the one sign of life that an apiserver has. */
function healthOfLeader({ api, nowMs }: RequestContext, name: string): ComponentCondition {
  const lease = api.storage.get(Lease, { namespace: LEADER_NAMESPACE, name });
  const { holderIdentity, renewTime = '', leaseDurationSeconds = 0 } = lease?.spec ?? {};
  const isHeld = holderIdentity && nowMs < Date.parse(renewTime) + leaseDurationSeconds * 1000;
  return isHeld ? HEALTHY : unhealthy(`nobody holds the Lease ${LEADER_NAMESPACE}/${name}`);
}

async function compute(context: RequestContext): Promise<ComponentStatus[]> {
  const health = {
    'etcd-0': await context.api.storage.barrier().then(
      () => HEALTHY,
      (error: unknown) => unhealthy(messageOf(error)),
    ),
    'controller-manager': healthOfLeader(context, 'kube-controller-manager'),
    scheduler: healthOfLeader(context, 'kube-scheduler'),
  };
  return Object.entries(health).map(
    ([name, condition]) => ({ metadata: { name }, conditions: [condition] }) as ComponentStatus,
  );
}

export const componentStatuses = defineResource(ComponentStatus, {
  shortNames: ['cs'],
  deprecation: 'v1 ComponentStatus is deprecated in v1.19+',
  compute,
  columns: [
    textColumn('Status', ({ conditions }) => (conditions?.[0]?.status === 'True' ? 'Healthy' : 'Unhealthy')),
    textColumn('Message', ({ conditions }) => conditions?.[0]?.message ?? ''),
    textColumn('Error', ({ conditions }) => conditions?.[0]?.error ?? ''),
  ],
});
