import { expect, test } from 'vitest';
import { PodMetrics } from '#api/metrics';
import type { HorizontalPodAutoscalerSpec } from '#api/types';
import { aPod, NOW_MS, stored } from '../../fixtures.ts';
import { decide } from './autoscaler.ts';
import type { Past } from './behavior.ts';

type Given = Partial<HorizontalPodAutoscalerSpec> & Partial<Past>;

const cpu = { type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 50 } } };
const containers = [{ name: 'main', resources: { requests: { cpu: '100m' } } }];

/** Each pod is the millicores that it uses. The target is 50. */
function sizeFor(loads: (number | 'unmeasured' | 'starting')[], { recommended = [], changes = [], ...given }: Given) {
  const pods = loads.map((load) => aPod(load === 'starting' ? 'unready' : 'ready', {}, { containers }));
  const usage = pods.flatMap(({ metadata }, at) => {
    const used = { cpu: `${loads[at] === 'starting' ? 1000 : loads[at]}m`, memory: '0' };
    return loads[at] === 'unmeasured'
      ? []
      : [[metadata.name, stored(PodMetrics, { containers: [{ name: 'main', usage: used }] })] as const];
  });
  const spec = { scaleTargetRef: { kind: 'Deployment', name: 'web' }, maxReplicas: 20, metrics: [cpu], ...given };
  const situation = {
    spec,
    replicas: loads.length,
    past: { recommended, changes },
    defaultDownWindowMs: 300_000,
    nowMs: NOW_MS,
  };
  return decide(situation, { pods, usage: new Map(usage) }).replicas;
}

const onePodAMinute = { behavior: { scaleUp: { policies: [{ type: 'Pods', value: 1, periodSeconds: 60 }] } } };

test.for<[string, Parameters<typeof sizeFor>[0], Given, number]>([
  ['the size follows usage over target', [100, 100], {}, 4],
  ['and usage under it', [10, 10, 10, 10], {}, 1],
  ['a tenth off the target changes nothing', [54, 55], {}, 2],
  ['an unmeasured pod counts as idle when going up', [100, 'unmeasured'], {}, 2],
  ['an unmeasured pod counts as fully used when going down', [0, 0, 0, 'unmeasured'], {}, 2],
  ["a starting pod's CPU is not load", [50, 'starting'], {}, 2],
  ['no measurement changes nothing', ['unmeasured', 'unmeasured'], {}, 2],
  ['a metric that cannot be read stops a scale-down', [0, 0], { metrics: [cpu, { type: 'External' }] }, 2],
  ['one step adds at most four pods or doubles', [1000], {}, 5],
  [
    'a policy counts the changes within its period',
    [1000, 1000],
    { ...onePodAMinute, changes: [{ atMs: NOW_MS - 59_000, by: 1 }] },
    2,
  ],
  ['and not those before', [1000, 1000], { ...onePodAMinute, changes: [{ atMs: NOW_MS - 61_000, by: 1 }] }, 3],
  [
    'a recent recommendation holds the size up',
    [0, 0, 0, 0],
    { recommended: [{ atMs: NOW_MS - 299_000, replicas: 3 }] },
    3,
  ],
  ['the maximum holds', [1000, 1000], { maxReplicas: 3 }, 3],
  ['the minimum holds', [0, 0, 0], { minReplicas: 2 }, 2],
  ['a target of size zero is left alone', [], {}, 0],
])('%s', ([, loads, given, size]) => {
  expect(sizeFor(loads, given)).toBe(size);
});
