import { createNodes, deployment, DEPLOYMENTS, PODS, smallPodSpec } from '../objects.ts';
import { expectCount, perSecond, type Row, timeMs, type Trial } from '../row.ts';

const BOUND_PODS = `${PODS}?fieldSelector=${encodeURIComponent('spec.nodeName!=')}`;

async function bindingRate({ start, scaled }: Trial, podSpec: object, pods: number = 3000): Promise<number> {
  const { client } = await start();
  await createNodes(client, scaled(1000));
  const replicas = scaled(pods);
  // With no kubelet, a pod's only event in this watch is its binding.
  const bindings = await client.countEvents(BOUND_PODS, replicas);
  const tookMs = await timeMs(async () => {
    await client.call('POST', DEPLOYMENTS, deployment('web', replicas, podSpec));
    await bindings.done;
  });
  expectCount('bound pods', (await client.list(BOUND_PODS)).length, replicas);
  return perSecond(replicas, tookMs);
}

export const rollout: Row = {
  name: 'rollout',
  title: 'Deployment to 3,000 bound pods on 1,000 nodes',
  unit: 'pods/s',
  measure: (trial) => bindingRate(trial, smallPodSpec),
};

const evenly = { maxSkew: 1, labelSelector: { matchLabels: { app: 'web' } } };
const topologySpreadConstraints = [
  { ...evenly, topologyKey: 'topology.kubernetes.io/zone', whenUnsatisfiable: 'DoNotSchedule' },
  { ...evenly, topologyKey: 'kubernetes.io/hostname', whenUnsatisfiable: 'ScheduleAnyway' },
];

export const spreadRollout: Row = {
  name: 'spread-rollout',
  title: 'Deployment of 1,000 pods on 1,000 nodes, spread over 10 zones and over nodes',
  unit: 'pods/s',
  measure: (trial) => bindingRate(trial, { ...smallPodSpec, topologySpreadConstraints }, 1000),
};

const apart = { labelSelector: evenly.labelSelector, topologyKey: 'kubernetes.io/hostname' };
const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] } };

export const affinityRollout: Row = {
  name: 'affinity-rollout',
  title: 'Deployment of 1,000 pods on 1,000 nodes that may not share a node',
  unit: 'pods/s',
  measure: (trial) => bindingRate(trial, { ...smallPodSpec, affinity }, 1000),
};
