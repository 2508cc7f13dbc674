import type { Pod } from '#api/types';
import { type Client, request } from '../client/client.ts';
import { isReady, PODS, smallPodSpec } from '../objects.ts';
import { medianOf, type Row, timeMs, times } from '../row.ts';

/** From creating `count` pods until all are Ready. */
async function startPodsMs(client: Client, batch: string, count: number): Promise<number> {
  const ready = new Set<string | undefined>();
  const watch = await client.watch<Pod>(`${PODS}?labelSelector=batch%3D${batch}`, (pod) => {
    if (isReady(pod)) ready.add(pod.metadata.name);
    return ready.size === count;
  });
  const creations = times(count, (index) => {
    const metadata = { name: `${batch}-${index}`, labels: { batch } };
    return request('POST', PODS, { apiVersion: 'v1', kind: 'Pod', metadata, spec: smallPodSpec });
  });
  return timeMs(() => Promise.all([client.load(creations, 201, 1), watch.done]));
}

export const podStart: Row = {
  name: 'pod-start',
  title: 'Pod created to Ready, real container, median',
  unit: 'ms',
  needsRoot: true,
  async measure({ start, scaled }) {
    const { client } = await start(1);
    await startPodsMs(client, 'first', 1);
    return medianOf(scaled(15), (index) => startPodsMs(client, `lone-${index}`, 1));
  },
};

export const podBurst: Row = {
  name: 'pod-burst',
  title: '30 pods at once on one node, to Ready',
  unit: 'ms',
  needsRoot: true,
  async measure({ start, scaled }) {
    const { client } = await start(1);
    await startPodsMs(client, 'first', 1);
    return startPodsMs(client, 'burst', scaled(30));
  },
};
