import type { Pod } from '#api/types';
import { until } from '../../support/until.ts';
import { request } from '../client/client.ts';
import { HOST_FAULTS } from '../host-faults.ts';
import { loseNodesInTurn, NODE_NAMES, recoverySeconds, REPLICAS } from '../node-loss.ts';
import { createNodes, deployment, DEPLOYMENTS, PODS } from '../objects.ts';
import { median, type Row, type Trial } from '../row.ts';
import { type Measure, sharedByTwoRows } from '../shared-runs.ts';

const LOSSES = 20;
const UPSTREAM_VICTIM = 'node-2';
/** A quarter of the Lease, as upstream's kubelet renews. */
const RENEW_MS = 10_000;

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
  await createNodes(client, NODE_NAMES.length);
  const alive = new Set(NODE_NAMES);
  const renew = (status: number): Promise<number> => client.load([...alive].map(renewal), status, 1);
  await renew(201);
  const renewing = setInterval(() => void renew(200), RENEW_MS);
  const isBound = ({ spec }: Pod): boolean => Boolean(spec?.nodeName);
  const silence = async (): Promise<void> => void alive.delete(UPSTREAM_VICTIM);
  try {
    await client.call('POST', DEPLOYMENTS, deployment('web', REPLICAS));
    await until('the pods', async () => (await client.list<Pod>(PODS)).filter(isBound).length === REPLICAS);
    return await recoverySeconds(client, UPSTREAM_VICTIM, silence, isBound);
  } finally {
    clearInterval(renewing);
  }
}

const recoveries = (fault: keyof typeof HOST_FAULTS): [Measure<number[]>, Measure<number[]>] =>
  sharedByTwoRows((trial) =>
    loseNodesInTurn(trial, LOSSES, (cluster, victim) =>
      recoverySeconds(cluster.client, victim, () => cluster.chaos(HOST_FAULTS[fault](victim))),
    ),
  );

const [kills, sameKills] = recoveries('kill');
const [partitions, samePartitions] = recoveries('partition');
const common = { unit: 's', needsRoot: true, peer: 'none', limitMs: 600_000 } as const;

export const failover: Row = {
  ...common,
  name: 'failover',
  title: 'Node killed to all 12 pods Ready again, median of 20 (upstream: once, only to bound)',
  peer: 'slow',
  measure: async (trial) => (trial.side === 'pinnace' ? median(await kills(trial)) : onUpstream(trial)),
};

export const worstFailover: Row = {
  ...common,
  name: 'failover-worst',
  title: 'Node killed to all 12 pods Ready again, worst of 20',
  measure: async (trial) => Math.max(...(await sameKills(trial))),
};

export const partitionFailover: Row = {
  ...common,
  name: 'partition-failover',
  title: 'Node cut off to all 12 pods Ready again, median of 20',
  measure: async (trial) => median(await partitions(trial)),
};

export const worstPartitionFailover: Row = {
  ...common,
  name: 'partition-failover-worst',
  title: 'Node cut off to all 12 pods Ready again, worst of 20',
  measure: async (trial) => Math.max(...(await samePartitions(trial))),
};
