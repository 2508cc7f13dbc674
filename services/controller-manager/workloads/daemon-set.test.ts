import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DaemonSet, type Node, type Pod } from '#api/kinds';
import { isPodReady } from '#api/pod-state';
import type { RollingUpdateDaemonSet, Taint } from '#api/types';
import { aNode, aPod, applied, NOW_MS, SELECTOR, STATUSES, stored, summary, templateWith } from '../fixtures.ts';
import { range } from '../numbers.ts';
import { planDaemonSet } from './daemon-set.ts';
import { REVISION_LABEL, revisionLabelOf } from './history.ts';

function plan(nodes: Node[], pods: Pod[], rollingUpdate?: RollingUpdateDaemonSet) {
  const set = stored(DaemonSet, {
    metadata: { name: 'agent' },
    spec: { selector: SELECTOR, template: templateWith('app:1'), updateStrategy: { rollingUpdate } },
  });
  return planDaemonSet({ set, pods, nodes, hash: 'new', nowMs: NOW_MS });
}

const podOn = ({ metadata }: Node, hash: string) =>
  aPod('ready', { name: `on-${metadata.name}`, labels: { [REVISION_LABEL]: hash } }, { nodeName: metadata.name });

test.for<[Taint, string[], string[]]>([
  [{ key: 'reserved', effect: 'NoSchedule' }, [], []],
  [{ key: 'reserved', effect: 'NoExecute' }, [], ['delete on-a']],
  [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' }, ['create agent-'], []],
  [{ key: 'node.kubernetes.io/unreachable', effect: 'NoExecute' }, ['create agent-'], []],
])('the taint %j decides whether a node gets and keeps a pod', ([taint, withoutPod, withPod]) => {
  const node = aNode('True', { metadata: { name: 'a' }, spec: { taints: [taint] } });
  expect(summary(plan([node], []).writes)).toEqual(withoutPod);
  expect(summary(plan([node], [podOn(node, 'new')]).writes)).toEqual(withPod);
});

test('an update stays within maxUnavailable or maxSurge, whenever the new pods become Ready, and then finishes', () => {
  fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 8 }),
      fc.integer({ min: 1, max: 3 }),
      fc.boolean(),
      fc.infiniteStream(fc.boolean()),
      (size, limit, surges, luck) => {
        const nodes = range(size).map(() => aNode('True'));
        let pods = nodes.map((node) => podOn(node, 'old'));
        for (let round = 0; round < 60; round++) {
          pods = plan(nodes, pods, surges ? { maxSurge: limit } : { maxUnavailable: limit }).writes!.reduce(
            applied,
            pods,
          );
          expect(pods.length).toBeLessThanOrEqual(size + (surges ? limit : 0));
          expect(pods.filter(isPodReady).length).toBeGreaterThanOrEqual(size - (surges ? 0 : limit));
          pods = pods.map((pod) => (round > 20 || luck.next().value ? { ...pod, status: STATUSES.ready } : pod));
        }
        expect(pods.map(revisionLabelOf)).toEqual(nodes.map(() => 'new'));
      },
    ),
    { numRuns: 40 },
  );
});
