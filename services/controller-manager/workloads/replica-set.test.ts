import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type Pod, ReplicaSet } from '#api/kinds';
import { isPodActive } from '#api/pod-state';
import type { ReplicaSetSpec } from '#api/types';
import {
  aPod,
  applied,
  DELETED,
  NOW_MS,
  type PodState,
  secondsAgo,
  SELECTOR,
  STATUSES,
  stored,
  summary,
  templateWith,
} from '../fixtures.ts';
import { mostExpendableFirst } from './pods.ts';
import { MAX_FAILED_PODS, planReplicaSet } from './replica-set.ts';

function plan(spec: Partial<ReplicaSetSpec>, pods: Pod[], metadata = {}) {
  const set = stored(ReplicaSet, {
    metadata: { name: 'web', ...metadata },
    spec: { selector: SELECTOR, template: templateWith('app:1'), ...spec },
  });
  return planReplicaSet({ kind: ReplicaSet, set, pods, nowMs: NOW_MS });
}

test('one plan brings the active pods to exactly the number asked for, and the failed ones within their limit', () => {
  const anyPod = fc
    .tuple(fc.constantFrom(...(Object.keys(STATUSES) as PodState[])), fc.boolean())
    .map(([state, deleted]) => aPod(state, deleted ? DELETED : {}));
  fc.assert(
    fc.property(fc.nat(40), fc.array(anyPod, { maxLength: 60, size: 'max' }), (replicas, pods) => {
      const after = plan({ replicas }, pods).writes!.reduce(applied, pods);
      expect(after.filter(isPodActive)).toHaveLength(replicas);
      expect(after.filter((pod) => !isPodActive(pod) && !pod.metadata.deletionTimestamp).length).toBeLessThanOrEqual(
        MAX_FAILED_PODS,
      );
      expect(plan({ replicas }, after).writes).toEqual([]);
    }),
  );
});

test('a set that is being deleted makes no pods', () => {
  expect(plan({ replicas: 3 }, [], DELETED).writes).toEqual([]);
});

test('pods go in the order of unscheduled, pending, unready, cheap, and on a crowded node', () => {
  const on = (nodeName: string) => ({ nodeName });
  const pods = [
    aPod('ready', { name: 'alone' }, on('a')),
    aPod('ready', { name: 'crowded-old' }, on('b')),
    aPod('ready', { name: 'crowded-young', creationTimestamp: secondsAgo(100) }, on('b')),
    aPod('ready', { name: 'cheap', annotations: { 'controller.kubernetes.io/pod-deletion-cost': '-1' } }, on('c')),
    aPod('unready', { name: 'unready' }, on('d')),
    aPod('pending', { name: 'pending' }, on('e')),
    aPod('pending', { name: 'unscheduled' }),
  ];
  expect(
    mostExpendableFirst(pods)
      .slice(0, 5)
      .map(({ metadata }) => metadata.name),
  ).toEqual(['unscheduled', 'pending', 'unready', 'cheap', 'crowded-young']);
});

test('each failure in a row doubles the wait for the next pod, and a later pod that works ends it', () => {
  const failed = (count: number) =>
    Array.from({ length: count }, () => aPod('failed', { creationTimestamp: secondsAgo(1) }));
  expect(summary(plan({ replicas: 1 }, failed(1)).writes)).toEqual(['create web-']);
  expect(plan({ replicas: 1 }, failed(4))).toMatchObject({ writes: [], wakeAtMs: NOW_MS + 3000 });
  expect(plan({ replicas: 1 }, failed(5))).toMatchObject({ writes: [], wakeAtMs: NOW_MS + 7000 });
  expect(
    summary(plan({ replicas: 2 }, [...failed(5), aPod('ready', { creationTimestamp: secondsAgo(0) })]).writes),
  ).toEqual(['create web-']);
});

test('a Ready pod becomes available after minReadySeconds', () => {
  const { status, wakeAtMs } = plan({ replicas: 1, minReadySeconds: 90 }, [aPod('ready')]);
  expect([status?.readyReplicas, status?.availableReplicas, wakeAtMs]).toEqual([1, undefined, NOW_MS + 30_000]);
});
