import { request } from '../client/client.ts';
import { createPods, PODS } from '../objects.ts';
import { perSecond, type Row, timeMs, times } from '../row.ts';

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

export const http2Get: Row = {
  name: 'http2-get',
  title: 'Get a pod over one HTTP/2 connection, 64 at a time',
  unit: 'gets/s',
  async measure({ start, scaled }) {
    const { client } = await start();
    const pods = scaled(1000);
    await createPods(client, pods);
    const paths = (count: number): string[] => times(count, (index) => `${PODS}/pod-${index % pods}`);
    await client.getOverHttp2(paths(scaled(3000)));
    const count = scaled(10_000);
    return perSecond(count, await timeMs(() => client.getOverHttp2(paths(count))));
  },
};
