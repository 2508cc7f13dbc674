import type { Pod } from '#api/types';
import { request } from '../client/client.ts';
import { createPods, PODS, typicalPod } from '../objects.ts';
import { expectCount, perSecond, type Row, times, type Trial } from '../row.ts';

const ROUNDS = 6;

/** Gives every pod a new `round` label, several times over, so that each request is a real write. */
async function relabel({ start, scaled }: Trial, change: (name: string, round: string) => Buffer): Promise<number> {
  const { client } = await start();
  const pods = scaled(1000);
  await createPods(client, pods);
  const send = (round: number): Promise<number> =>
    client.load(
      times(pods, (index) => change(`pod-${index}`, String(round))),
      200,
    );
  await send(0);
  let tookMs = 0;
  for (let round = 1; round <= ROUNDS; round++) tookMs += await send(round);
  expectCount('changed pods', (await client.list<Pod>(`${PODS}?labelSelector=round%3D${ROUNDS}`)).length, pods);
  return perSecond(pods * ROUNDS, tookMs);
}

export const strategicPatch: Row = {
  name: 'patch',
  title: 'Strategic merge patch of a pod, 64 clients',
  unit: 'patches/s',
  measure: (trial) =>
    relabel(trial, (name, round) => {
      const containers = [{ name: 'app', image: `example.com/shop/web:2.${round}` }];
      const patch = { metadata: { labels: { round } }, spec: { containers } };
      return request('PATCH', `${PODS}/${name}`, patch, 'application/strategic-merge-patch+json');
    }),
};

export const apply: Row = {
  name: 'apply',
  title: 'Server-side apply of a whole pod, 64 clients',
  unit: 'applies/s',
  measure: (trial) =>
    relabel(trial, (name, round) => {
      const pod = { ...typicalPod(name), metadata: { name, labels: { round } } };
      return request('PATCH', `${PODS}/${name}?fieldManager=applier`, pod, 'application/apply-patch+yaml');
    }),
};
