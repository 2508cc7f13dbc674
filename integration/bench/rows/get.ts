import { request } from '../client/client.ts';
import { createPods, PODS } from '../objects.ts';
import { perSecond, type Row, times } from '../row.ts';

export const get: Row = {
  name: 'get',
  title: 'Get a pod, consistent, 64 clients',
  unit: 'gets/s',
  async measure({ start, scaled }) {
    const { client } = await start();
    const pods = scaled(1000);
    await createPods(client, pods);
    const gets = (count: number): Buffer[] => times(count, (index) => request('GET', `${PODS}/pod-${index % pods}`));
    await client.load(gets(scaled(5000)), 200);
    const count = scaled(30_000);
    return perSecond(count, await client.load(gets(count), 200));
  },
};
