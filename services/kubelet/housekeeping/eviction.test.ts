import { expect, test } from 'vitest';
import { podWith } from '../pods/test-views.ts';
import type { RunUsage } from '../runtime/runtime.ts';
import { chooseVictim, exceededStorageLimit, type PodUsage } from './eviction.ts';

function using(name: string, workingSetBytes: number, memory: string, priority = 0): PodUsage {
  const pod = podWith(
    { priority, containers: [{ name, resources: { requests: { memory } } }] },
    { metadata: { name } },
  );
  return { pod, runs: [{ workingSetBytes } as RunUsage], volumeBytes: new Map(), logBytes: 0 };
}

test('pods over their requests go first, by priority and then by excess, and critical ones never', () => {
  let usages = [
    using('modest', 900, '1000'),
    using('important', 900, '0', 10),
    using('greedy', 500, '100'),
    using('critical', 9000, '0', 2_000_000_000),
    using('slightly', 200, '100'),
  ];
  const order = [];
  for (let victim = chooseVictim(usages, 'memory'); victim; victim = chooseVictim(usages, 'memory')) {
    order.push(victim.metadata.name);
    usages = usages.filter(({ pod }) => pod !== victim);
  }
  expect(order).toEqual(['greedy', 'slightly', 'important', 'modest']);
});

test("volumes and logs together count against a pod's storage limit", () => {
  const containers = [{ name: 'app', resources: { limits: { 'ephemeral-storage': '100' } } }];
  const pod = podWith({ containers, volumes: [{ name: 'work', emptyDir: {} }] });
  const usage = { pod, runs: [], volumeBytes: new Map([['work', 60]]) };
  expect(exceededStorageLimit({ ...usage, logBytes: 40 })).toBeUndefined();
  expect(exceededStorageLimit({ ...usage, logBytes: 41 })).toContain('exceeds the total limit');
});
