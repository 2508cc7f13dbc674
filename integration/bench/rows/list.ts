import { request } from '../client/client.ts';
import { createPods, PODS } from '../objects.ts';
import { expectCount, medianOf, type Row } from '../row.ts';

export const list: Row = {
  name: 'list',
  title: 'List 10,000 pods, median',
  unit: 'ms',
  async measure({ start, scaled }) {
    const { client } = await start();
    const count = scaled(10_000);
    await createPods(client, count);
    expectCount('pods', (await client.list(PODS)).length, count);
    return medianOf(9, () => client.load([request('GET', PODS)], 200, 1));
  },
};
