import type { Pod } from '#api/types';
import { until } from '../../support/until.ts';
import { type Client, request } from '../client/client.ts';
import { pinnace } from '../contenders/pinnace.ts';
import { createNodes, deployment, DEPLOYMENTS, isReady, PODS } from '../objects.ts';
import { type Row, timeMs, type Trial } from '../row.ts';

const REPLICAS = 6;
const VICTIM = 'node-2';
/** A quarter of the Lease, as upstream's kubelet renews. */
const RENEW_MS = 10_000;

/** From `kill` until every replica `counts` again on the nodes that are left. */
async function recoveryMs(
  client: Client,
  counts: (pod: Pod) => boolean,
  kill: () => Promise<unknown>,
): Promise<number> {
  await client.call('POST', DEPLOYMENTS, deployment('web', REPLICAS));
  const pods = await until('the pods', async () => {
    const counted = (await client.list<Pod>(PODS)).filter(counts);
    return counted.length === REPLICAS && counted;
  });
  if (!pods.some(({ spec }) => spec?.nodeName === VICTIM)) throw new Error(`no pod is on ${VICTIM}`);
  const elsewhere = new Set<string | undefined>();
  const watch = await client.watch<Pod>(PODS, (pod) => {
    if (counts(pod) && pod.spec?.nodeName !== VICTIM) elsewhere.add(pod.metadata.name);
    return elsewhere.size === REPLICAS;
  });
  return timeMs(() => Promise.all([kill(), watch.done]));
}

async function onPinnace({ startOf }: Trial): Promise<number> {
  const cluster = await startOf(pinnace, 3);
  return recoveryMs(cluster.client, isReady, () => cluster.pinnace('chaos', 'kill', VICTIM));
}

function renewal(name: string): Buffer {
  const spec = {
    holderIdentity: name,
    leaseDurationSeconds: 40,
    renewTime: new Date().toISOString().replace('Z', '000Z'),
  };
  const path = `/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/${name}?fieldManager=bench`;
  const lease = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name }, spec };
  return request('PATCH', path, lease, 'application/apply-patch+yaml');
}

/** The benchmark renews the nodes' Leases itself. With no kubelets, upstream's clock stops early, at the binding. */
async function onUpstream({ start }: Trial): Promise<number> {
  const { client } = await start();
  await createNodes(client, 3);
  const alive = new Set(['node-1', VICTIM, 'node-3']);
  const renew = (status: number): Promise<number> => client.load([...alive].map(renewal), status, 1);
  await renew(201);
  const renewing = setInterval(() => void renew(200), RENEW_MS);
  const isBound = ({ spec }: Pod): boolean => Boolean(spec?.nodeName);
  const silence = async (): Promise<void> => void alive.delete(VICTIM);
  return recoveryMs(client, isBound, silence).finally(() => clearInterval(renewing));
}

export const failover: Row = {
  name: 'failover',
  title: 'Node killed to its pods Ready elsewhere (upstream: only to bound), default timers',
  unit: 's',
  needsRoot: true,
  peer: 'slow',
  measure: async (trial) => (await (trial.side === 'pinnace' ? onPinnace(trial) : onUpstream(trial))) / 1000,
};
