import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cidrContains, cidrsOverlap, parseCidr } from '#api/ipv4';
import type { Node, Taint, Toleration } from '#api/types';
import { planFencing } from '../cleanup/pods.ts';
import { labProvider } from '../cloud-provider.ts';
import { aNode, aPod, applied, DELETED, NOW_MS, secondsAgo, summary } from '../fixtures.ts';
import type { Flags } from '../flags.ts';
import { planNode } from './lifecycle.ts';
import type { Verdict } from './liveness.ts';
import { freeSubnets } from './pod-cidrs.ts';
import { planEvictions } from './taint-eviction.ts';
import { TAINTS } from './taints.ts';

const tainted = (ready: string, ...taints: Taint[]) => aNode(ready, { metadata: { name: 'a' }, spec: { taints } });
const evacuating: Taint = { key: TAINTS.unreachable, effect: 'NoExecute', timeAdded: secondsAgo(5) };
const notReadyFor = (seconds: number): Taint => ({
  key: TAINTS.notReady,
  effect: 'NoSchedule',
  timeAdded: secondsAgo(seconds),
});
const plan = (node: Node, verdict: Verdict, isAnyReady = true) =>
  planNode({
    node,
    verdict,
    isOff: false,
    pods: [aPod('ready', { name: 'web' })],
    isAnyNodeReady: () => isAnyReady,
    nowMs: NOW_MS,
  });

test.for<[string, Node, Verdict, string[], boolean?]>([
  ['a lost node is evacuated', tainted('Unknown'), 'lost', ['unreachable:NoSchedule', 'unreachable:NoExecute']],
  ['a silent node is not', tainted('Unknown'), 'silent', ['unreachable:NoSchedule']],
  [
    'a new controller lets an evacuation go on',
    tainted('Unknown', evacuating),
    'unproven',
    ['unreachable:NoExecute', 'unreachable:NoSchedule'],
  ],
  ['a blackout ends it', tainted('Unknown', evacuating), 'blackout', ['unreachable:NoSchedule']],
  ['so does a renewal', tainted('Unknown', evacuating), 'alive', ['unreachable:NoSchedule']],
  [
    "a Ready node keeps only others' taints",
    tainted('True', evacuating, notReadyFor(1), { key: 'x/mine', effect: 'NoSchedule' }),
    'alive',
    ['mine:NoSchedule'],
  ],
  [
    'a node that is briefly NotReady keeps its pods',
    tainted('False', notReadyFor(9)),
    'alive',
    ['not-ready:NoSchedule'],
  ],
  [
    'one that stays so does not',
    tainted('False', notReadyFor(10)),
    'alive',
    ['not-ready:NoSchedule', 'not-ready:NoExecute'],
  ],
  ['unless no node is Ready', tainted('False', notReadyFor(99)), 'alive', ['not-ready:NoSchedule'], false],
])('%s', ([, node, verdict, taints, isAnyReady]) => {
  const [after] = plan(node, verdict, isAnyReady).writes!.reduce(applied, [node]);
  expect(after!.spec.taints!.map(({ key, effect }) => `${key.split('/')[1]}:${effect}`)).toEqual(taints);
});

test("only a lost node's pods are taken out of service", () => {
  const verdicts: Verdict[] = ['unproven', 'alive', 'silent', 'lost', 'blackout'];
  expect(verdicts.filter((verdict) => summary(plan(tainted('Unknown'), verdict).writes).includes('patch web'))).toEqual(
    ['lost'],
  );
});

test.for<[Toleration[], number]>([
  [[], 0],
  [[{ key: TAINTS.unreachable, operator: 'Exists', tolerationSeconds: 300 }], 200_000],
  [[{ operator: 'Exists' }, { key: TAINTS.unreachable, operator: 'Exists', tolerationSeconds: 0 }], Infinity],
])('after 100 s under a taint, the tolerations %j leave %d ms', ([tolerations, leftMs]) => {
  const pods = [aPod('ready', {}, { tolerations })];
  const { writes, wakeAtMs } = planEvictions({
    node: tainted('Unknown', evacuating),
    pods,
    enduredMs: () => 100_000,
    nowMs: NOW_MS,
  });
  expect(writes?.length ? 0 : wakeAtMs! - NOW_MS).toBe(leftMs);
});

test('a deleted pod is forced out only when its node is vouched to be off, for the boot that the node shows', () => {
  const pods = [aPod('failed', { name: 'db-0', ...DELETED }), aPod('ready', { name: 'tolerant' })];
  const fence = (node: Node) => summary(planFencing(node, labProvider({} as Flags).isOff(node), pods, NOW_MS).writes);
  const offAt = (bootId: string) =>
    aNode('Unknown', {
      metadata: { annotations: { 'pinnace.dev/powered-off-boot-id': bootId } },
      status: { nodeInfo: { bootID: 'second' } as never },
    });
  const outOfService: Taint = { key: TAINTS.outOfService, effect: 'NoExecute' };
  expect([tainted('Unknown'), offAt('first'), tainted('True', outOfService)].map(fence)).toEqual([[], [], []]);
  expect([offAt('second'), tainted('Unknown', outOfService)].map(fence)).toEqual([['delete db-0'], ['delete db-0']]);
});

test('free pod ranges lie in the cluster range and overlap neither each other nor any that is taken', () => {
  const range = parseCidr('10.244.0.0/20')!;
  const subnet = fc
    .tuple(fc.nat(20), fc.integer({ min: 22, max: 26 }))
    .map(([third, length]) => parseCidr(`10.244.${third}.0/${length}`)!);
  expect([...freeSubnets(range, 24, [])]).toHaveLength(16);
  fc.assert(
    fc.property(fc.array(subnet), (taken) => {
      const free = [...freeSubnets(range, 24, taken)];
      return free.every(
        (one) =>
          cidrContains(range, one.first) &&
          [...taken, ...free].every((other) => other === one || !cidrsOverlap(one, other)),
      );
    }),
  );
});
