import { createNodes, deployment, DEPLOYMENTS, PODS } from '../objects.ts';
import { expectCount, perSecond, type Row, timeMs } from '../row.ts';

const BOUND_PODS = `${PODS}?fieldSelector=${encodeURIComponent('spec.nodeName!=')}`;

export const rollout: Row = {
  name: 'rollout',
  title: 'Deployment to 3,000 bound pods on 1,000 nodes',
  unit: 'pods/s',
  async measure({ start, scaled }) {
    const { client } = await start();
    await createNodes(client, scaled(1000));
    const replicas = scaled(3000);
    // With no kubelet, a pod's only event in this watch is its binding.
    const bindings = await client.countEvents(BOUND_PODS, replicas);
    const tookMs = await timeMs(async () => {
      await client.call('POST', DEPLOYMENTS, deployment('web', replicas));
      await bindings.done;
    });
    expectCount('bound pods', (await client.list(BOUND_PODS)).length, replicas);
    return perSecond(replicas, tookMs);
  },
};
