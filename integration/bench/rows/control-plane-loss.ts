import type { Lease, Pod } from '#api/types';
import { until } from '../../support/until.ts';
import { type Client, MERGE_PATCH } from '../client/client.ts';
import { pinnace } from '../contenders/pinnace.ts';
import { deployment, DEPLOYMENTS, PODS } from '../objects.ts';
import { type Row, timeMs, type Trial } from '../row.ts';

const SCHEDULER_LEASE = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler';
/** A request to the dead host gets no answer at all. */
const ATTEMPT_LIMIT_MS = 500;

const briefly = <T>(attempt: Promise<T>): Promise<T | undefined> =>
  Promise.race([attempt, new Promise<undefined>((resolve) => setTimeout(() => resolve(undefined), ATTEMPT_LIMIT_MS))]);

/** From the kill of the host with the leading scheduler, until a write succeeds and then `isDone` holds. */
async function recoverySeconds({ startOf }: Trial, isDone: (client: Client) => Promise<boolean>): Promise<number> {
  const cluster = await startOf(pinnace, 1, ['--control-planes', '3']);
  const { client } = cluster;
  await client.call('POST', DEPLOYMENTS, deployment('web', 0));
  const leader = await until('a leading scheduler', async () => {
    const { spec } = await client.call<Lease>('GET', SCHEDULER_LEASE);
    return /control-\d/.exec(spec?.holderIdentity ?? '')?.[0];
  });
  const scaleUp = (): Promise<unknown> =>
    client.call('PATCH', `${DEPLOYMENTS}/web`, { spec: { replicas: 1 } }, MERGE_PATCH);
  const tookMs = await timeMs(async () => {
    await cluster.pinnace('chaos', 'kill', leader);
    await until('a write', () => briefly(scaleUp()));
    await until('the cluster to recover', () => briefly(isDone(client)));
  });
  return tookMs / 1000;
}

export const writesAfterLoss: Row = {
  name: 'writes-after-loss',
  title: 'One of three control planes killed, to the next write',
  unit: 's',
  needsRoot: true,
  peer: 'none',
  measure: (trial) => recoverySeconds(trial, () => Promise.resolve(true)),
};

export const schedulingAfterLoss: Row = {
  name: 'scheduling-after-loss',
  title: "One of three control planes killed, to a Deployment's next pod bound",
  unit: 's',
  needsRoot: true,
  peer: 'none',
  measure: (trial) =>
    recoverySeconds(trial, async (client) => (await client.list<Pod>(PODS)).some(({ spec }) => spec?.nodeName)),
};
