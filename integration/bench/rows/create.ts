import { podCreations, PODS } from '../objects.ts';
import { expectCount, perSecond, type Row } from '../row.ts';

export const create: Row = {
  name: 'create',
  title: 'Create 3 KB pods, 64 clients',
  unit: 'pods/s',
  async measure({ start, scaled }) {
    const { client } = await start();
    const [warmUp, count] = [scaled(2000), scaled(8000)];
    await client.load(podCreations('warm', warmUp), 201);
    const tookMs = await client.load(podCreations('pod', count), 201);
    expectCount('pods', (await client.list(PODS)).length, warmUp + count);
    return perSecond(count, tookMs);
  },
};
