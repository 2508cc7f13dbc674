import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findCondition } from '#api/conditions';
import { Deployment, ReplicaSet } from '#api/kinds';
import type { DeploymentSpec } from '#api/types';
import { applied, NOW_MS, SELECTOR, stored, summary, templateWith } from '../../fixtures.ts';
import { sum } from '../../numbers.ts';
import { planDeployment } from './deployment.ts';
import { REVISION } from './revisions.ts';
import { boundsOf, sizeOf } from './sizes.ts';

/** A Deployment and its sets, whose controller and pods move only when they are told to. */
class World {
  deployment: Deployment;
  sets: ReplicaSet[] = [];
  nowMs = NOW_MS;
  /** What really runs. A set's status shows it as it was before the set's last step, as the real one does. */
  readonly pods = new Map<string, { all: number; ready: number }>();

  constructor(spec: Partial<DeploymentSpec>) {
    this.deployment = stored(Deployment, {
      metadata: { name: 'web' },
      spec: { selector: SELECTOR, template: templateWith('app:1'), ...spec },
    });
    this.settle();
  }

  change(spec: Partial<DeploymentSpec>) {
    this.deployment = { ...this.deployment, spec: { ...this.deployment.spec, ...spec } };
  }

  plan(isNameTaken = false) {
    const hasLivePods = (set: ReplicaSet) => this.#podsOf(set).all > 0;
    return planDeployment({
      deployment: this.deployment,
      replicaSets: this.sets,
      hasLivePods,
      isNameTaken: () => isNameTaken,
      nowMs: this.nowMs,
    });
  }

  stepDeployment() {
    const { writes = [], status } = this.plan();
    for (const write of writes) {
      if (write.kind !== ReplicaSet) continue;
      this.sets = applied(this.sets, write);
      for (const { metadata } of this.sets) if (metadata.uid === write.object.metadata.uid) metadata.generation!++;
    }
    for (const set of this.sets) set.status.replicas ??= 0;
    this.deployment = { ...this.deployment, status: status! };
  }

  stepSet(set: ReplicaSet) {
    const { all, ready } = this.#podsOf(set);
    set.status = {
      replicas: all,
      readyReplicas: ready,
      availableReplicas: ready,
      observedGeneration: set.metadata.generation,
    };
    this.pods.set(set.metadata.uid, { all: sizeOf(set), ready: Math.min(ready, sizeOf(set)) });
  }

  readyOne(set: ReplicaSet) {
    const { all, ready } = this.#podsOf(set);
    if (set.spec.template!.spec.containers[0]!.image !== 'broken')
      this.pods.set(set.metadata.uid, { all, ready: Math.min(all, ready + 1) });
  }

  settle() {
    for (let round = 0; round < 70; round++) {
      this.stepDeployment();
      for (const set of this.sets) {
        this.stepSet(set);
        this.readyOne(set);
      }
    }
  }

  count(what: 'all' | 'ready') {
    return sum([...this.pods.values()], (pods) => pods[what]);
  }

  #podsOf({ metadata }: ReplicaSet) {
    return this.pods.get(metadata.uid) ?? { all: 0, ready: 0 };
  }
}

const amount = fc.oneof(
  fc.nat(4),
  fc.nat(100).map((percent) => `${percent}%`),
);
const steps = fc.array(
  fc.tuple(fc.constantFrom('deployment', 'deployment', 'set', 'set', 'set', 'ready', 'ready', 'template'), fc.nat(5)),
  { maxLength: 150, size: 'max' },
);

function run(world: World, moves: [string, number][], check: () => void) {
  for (const [move, choice] of moves) {
    const set = world.sets[choice % world.sets.length]!;
    if (move === 'deployment') world.stepDeployment();
    if (move === 'set') world.stepSet(set);
    if (move === 'ready') world.readyOne(set);
    if (move === 'template') world.change({ template: templateWith(choice === 0 ? 'broken' : `app:${choice % 3}`) });
    check();
  }
}

test('in any order of events a rollout stays within maxSurge and maxUnavailable, and then finishes', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 12 }), amount, amount, steps, (replicas, maxSurge, maxUnavailable, moves) => {
      const world = new World({ replicas, strategy: { rollingUpdate: { maxSurge, maxUnavailable } } });
      const { maxPods, minAvailable } = boundsOf(world.deployment);
      run(world, moves, () => {
        expect(world.count('all')).toBeLessThanOrEqual(maxPods);
        expect(world.count('ready')).toBeGreaterThanOrEqual(minAvailable);
      });
      world.change({ template: templateWith('app:last') });
      world.settle();
      expect(world.deployment.status).toMatchObject({
        replicas,
        updatedReplicas: replicas,
        availableReplicas: replicas,
      });
    }),
    { numRuns: 60 },
  );
});

test('in any order of events Recreate never runs two templates at once', () => {
  fc.assert(
    fc.property(steps, (moves) => {
      const world = new World({ replicas: 3, strategy: { type: 'Recreate' } });
      run(world, moves, () =>
        expect([...world.pods.values()].filter(({ all }) => all > 0).length).toBeLessThanOrEqual(1),
      );
    }),
    { numRuns: 40 },
  );
});

test('scaling a stuck rollout keeps the proportions of its sets', () => {
  const world = new World({ replicas: 10, strategy: { rollingUpdate: { maxSurge: 3, maxUnavailable: 2 } } });
  world.change({ template: templateWith('broken') });
  world.settle();
  expect(world.sets.map(sizeOf)).toEqual([8, 5]);
  world.change({ replicas: 30 });
  world.settle();
  expect(world.sets.map(sizeOf)).toEqual([20, 13]);
});

test('a rollout fails only once its deadline has passed without progress', () => {
  const world = new World({ replicas: 1, progressDeadlineSeconds: 60, strategy: { rollingUpdate: { maxSurge: 1 } } });
  const progress = () => findCondition(world.plan().status?.conditions, 'Progressing')?.reason;
  world.change({ template: templateWith('broken') });
  world.settle();
  world.nowMs += 60_000;
  expect(progress()).toBe('ReplicaSetUpdated');
  world.nowMs = world.plan().wakeAtMs!;
  expect(progress()).toBe('ProgressDeadlineExceeded');
});

test('a name that is taken leads to another hash', () => {
  const world = new World({ replicas: 1, strategy: { rollingUpdate: { maxSurge: 1 } } });
  world.change({ template: templateWith('app:2') });
  const [first] = summary(world.plan().writes);
  world.deployment.status = world.plan(true).status!;
  const [second] = summary(world.plan().writes);
  expect([first, second]).toEqual([expect.stringMatching(/^create web-/), expect.stringMatching(/^create web-/)]);
  expect(second).not.toBe(first);
});

test("the next revision follows an adopted set's, however large", () => {
  const world = new World({ replicas: 1, strategy: { rollingUpdate: { maxSurge: 1 } } });
  world.sets[0]!.metadata.annotations = { [REVISION]: '9007199254740993' };
  world.change({ template: templateWith('app:2') });
  world.stepDeployment();
  expect(world.sets[1]!.metadata.annotations![REVISION]).toBe('9007199254740994');
});
