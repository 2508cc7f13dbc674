import { createPods, podCreations, PODS } from '../objects.ts';
import { perSecond, type Row, timeMs, times } from '../row.ts';

const WATCHERS = 100;

export const fanOut: Row = {
  name: 'fan-out',
  title: 'Watch fan-out to 100 watchers',
  unit: 'events/s',
  async measure({ start, scaled }) {
    const { client } = await start();
    await createPods(client, scaled(2000));
    const { metadata } = await client.call<{ metadata: { resourceVersion: string } }>('GET', `${PODS}?limit=1`);
    const creations = podCreations('watched', scaled(3000));
    const path = `${PODS}?resourceVersion=${metadata.resourceVersion}`;
    const watches = await Promise.all(times(WATCHERS, () => client.countEvents(path, creations.length)));
    const tookMs = await timeMs(() => Promise.all([client.load(creations, 201), ...watches.map(({ done }) => done)]));
    return perSecond(creations.length * WATCHERS, tookMs);
  },
};
