import { expect, test } from 'vitest';
import type { Node, Pod } from '#api/types';
import { Cache } from '#client/cache';
import type { LabState } from '#rpc/lab-verbs';
import type { Objects } from '../sources/objects.ts';
import { hostsView } from './hosts.ts';
import { searchFor } from './search.ts';

const conditions = [{ type: 'Ready', status: 'True' }];
const names = Array.from({ length: 1000 }, (_, index) => `node-${index + 1}`);
const objects: Objects = {
  nodes: new Cache(),
  pods: new Cache(),
  services: new Cache(),
  slices: new Cache(),
  leaderLeases: new Cache(),
};
const addPod = (name: string, nodeName: string | undefined, status: object) =>
  objects.pods.put({
    metadata: { namespace: 'shop', name },
    spec: { nodeName, containers: [] },
    status,
  } as unknown as Pod);

for (const name of names) {
  objects.nodes.put({ metadata: { name }, status: { conditions } } as Node);
  for (let index = 0; index < 30; index++) addPod(`web-${index}-of-${name}`, name, { phase: 'Running', conditions });
}
addPod('zealous', 'node-1', {
  phase: 'Running',
  containerStatuses: [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }],
});
addPod('homeless', undefined, { phase: 'Pending' });

const lab: LabState = {
  runtime: 'simulated',
  hosts: [
    { name: 'node-1', address: null, state: 'on', nodes: ['node-1'] },
    { name: 'pool-1', address: null, state: 'on', nodes: names.slice(1, -1) },
  ],
  processes: [],
  faults: [],
  etcdLeaders: [],
};

test('a view of 1,000 nodes and 30,000 pods counts them all, and is small', () => {
  const view = hostsView(lab, objects, searchFor(''));
  expect(view.totals).toEqual({ nodes: 1000, readyNodes: 1000, pods: 30_002, readyPods: 30_000 });
  expect(view.hosts[1]?.nodes).toHaveLength(998);
  expect(view.otherNodes.map(({ name }) => name)).toEqual(['node-1000']);
  expect(view.unscheduled.items).toEqual([{ key: 'shop/homeless', status: 'Pending', mood: 'waiting' }]);
  expect(JSON.stringify(view).length).toBeLessThan(100_000);
});

test('a card that cannot list every pod lists those in trouble first', () => {
  const { items, total } = hostsView(lab, objects, searchFor('')).hosts[0]!.nodes[0]!.pods;
  expect([items.length, total, items[0]]).toEqual([
    12,
    31,
    { key: 'shop/zealous', status: 'CrashLoopBackOff', mood: 'bad' },
  ]);
});

test("a search for a pod leaves its node's square alone in the pool", () => {
  const [, pool] = hostsView(lab, objects, searchFor(' WEB-7-of-node-512 ')).hosts;
  expect(pool?.nodes).toEqual([{ name: 'node-512', status: 'Ready', pods: { items: [], total: 1 } }]);
});
