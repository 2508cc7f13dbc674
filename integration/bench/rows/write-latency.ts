import { createPods, podCreations } from '../objects.ts';
import { medianOf, type Row } from '../row.ts';

export const writeLatency: Row = {
  name: 'write-latency',
  title: 'Create one pod, median',
  unit: 'ms',
  async measure({ start, scaled }) {
    const { client } = await start();
    await createPods(client, scaled(2000));
    const requests = podCreations('lone', scaled(1000));
    return medianOf(requests.length, (index) => client.load(requests.slice(index, index + 1), 201, 1));
  },
};
