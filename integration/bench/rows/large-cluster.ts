import { setTimeout as sleep } from 'node:timers/promises';
import type { Node } from '#api/types';
import { MERGE_PATCH, request } from '../client/client.ts';
import { pinnace } from '../contenders/pinnace.ts';
import { NODES, PODS, rollOut } from '../objects.ts';
import { expectCount, type Row } from '../row.ts';

const DEPLOYMENT_COUNT = 30;
const PAUSE_MS = 10;

export const largeCluster: Row = {
  name: 'large-cluster',
  title: 'Get or patch one pod among 30,000 running on 1,000 simulated nodes, p99',
  unit: 'ms',
  peer: 'none',
  isSlow: true,
  async measure({ startOf, scaled }) {
    const [nodes, replicas] = [scaled(1000), scaled(1000)];
    const { client } = await startOf(pinnace, nodes, ['--runtime', 'simulated']);
    const lost = new Set<string | undefined>();
    await client.watch<Node>(NODES, ({ metadata, spec }) => {
      if (spec?.taints?.length) lost.add(metadata.name);
      return false;
    });
    for (let index = 0; index < DEPLOYMENT_COUNT; index++) await rollOut(client, `web-${index}`, replicas);
    const pods = await client.list<{ metadata: { name: string } }>(`${PODS}?limit=${replicas}`);
    const calls = pods.flatMap(({ metadata: { name } }) => [
      request('GET', `${PODS}/${name}`),
      request('PATCH', `${PODS}/${name}`, { metadata: { annotations: { seen: 'yes' } } }, MERGE_PATCH),
    ]);
    const latenciesMs: number[] = [];
    for (const call of calls) {
      latenciesMs.push(await client.load([call], 200, 1));
      // Spread out, the calls also meet the cluster's periodic work.
      await sleep(PAUSE_MS);
    }
    expectCount('nodes that were lost', lost.size, 0);
    return latenciesMs.toSorted((left, right) => left - right)[Math.floor(calls.length * 0.99)] ?? Number.NaN;
  },
};
