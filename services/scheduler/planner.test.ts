import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Pod } from '#api/types';
import { HOSTNAME, makeNode, makePod, metadataOf, type PodSketch, Sandbox } from './sandbox.ts';

const nodes = (...names: string[]) => names.map((name) => makeNode(name));
const cpu = (amount: number | string) => ({ requests: { cpu: String(amount) } });

describe('the queue', () => {
  test('the highest priority goes first, then the oldest', () => {
    const sandbox = new Sandbox(nodes('a')).add('old').add('new').add('urgent', { priority: 5 });
    expect([...sandbox.decide().keys()]).toEqual(['default/urgent', 'default/old', 'default/new']);
  });

  test("a gated pod and another scheduler's pod get no turn", () => {
    const sandbox = new Sandbox(nodes('a'));
    expect(sandbox.schedule('theirs', { schedulerName: 'other' })).toBe('parked');
    expect(sandbox.schedule('gated', { schedulingGates: [{ name: 'wait' }] })).toBe('parked');
    expect(sandbox.schedule('gated', { schedulingGates: [] })).toBe('a');
  });

  test('a pod that fits nowhere is told how many nodes failed for each reason', () => {
    const tainted = makeNode('c', { spec: { taints: [{ key: 'k', value: 'v', effect: 'NoSchedule' }] } });
    expect(new Sandbox([...nodes('a', 'b'), tainted]).schedule('big', cpu(5))).toBe(
      '0/3 nodes are available: 1 node(s) had untolerated taint {k: v}, 2 Insufficient cpu.',
    );
  });

  test('replicas that fit nowhere get room one by one', () => {
    const sandbox = new Sandbox(nodes('a')).add('hog', { ...cpu(4), nodeName: 'a' });
    const actions = () => [...sandbox.decide().values()].map(({ action }) => action);
    sandbox.add('one', cpu(3)).add('two', cpu(3));
    expect(actions()).toEqual(['wait', 'wait']);
    sandbox.remove('hog');
    expect(actions()).toEqual(['bind', 'wait']);
  });

  test('a parked pod is retried only on a change that could help', () => {
    const sandbox = new Sandbox(nodes('a')).add('hog', { ...cpu(4), nodeName: 'a' });
    expect(sandbox.schedule('web', cpu(1))).toContain('Insufficient cpu');
    sandbox.planner.nodeChanged({ ...makeNode('a'), status: { ...makeNode('a').status, conditions: [] } }, undefined);
    sandbox.planner.surroundingsChanged('storage-changed');
    expect(sandbox.add('small').outcomeOf('web')).toBe('parked');
    expect(sandbox.remove('hog').outcomeOf('web')).toBe('a');
  });
});

describe('assumed pods', () => {
  test('take their room before the binding is seen, and give it back when it fails', () => {
    const sandbox = new Sandbox(nodes('a'));
    expect(sandbox.schedule('first', cpu(3))).toBe('a');
    expect(sandbox.schedule('second', cpu(3))).toContain('Insufficient cpu');
    sandbox.planner.retry('first');
    const decisions = sandbox.decide();
    expect([decisions.get('default/second')?.action, decisions.get('default/first')?.action]).toEqual(['bind', 'wait']);
  });

  test('move when the pod turns out to be bound elsewhere', () => {
    const sandbox = new Sandbox(nodes('a', 'b'));
    expect(sandbox.schedule('first', cpu(3))).toBe('a');
    expect(sandbox.add('first', { ...cpu(3), nodeName: 'b' }).schedule('second', cpu(3))).toBe('a');
  });

  test('a pod recreated under its name while the watch was cut frees the old room', () => {
    const sandbox = new Sandbox(nodes('a')).add('web', { ...cpu(4), nodeName: 'a' });
    const again = makePod('web', cpu(4));
    sandbox.pods.replace([{ ...again, metadata: { ...again.metadata, uid: 'second', resourceVersion: '9' } }]);
    expect(sandbox.outcomeOf('web')).toBe('a');
  });

  test('a finished pod holds no room', () => {
    const sandbox = new Sandbox(nodes('a'));
    sandbox.pods.put({ ...makePod('done', { ...cpu(4), nodeName: 'a' }), status: { phase: 'Succeeded' } });
    expect(sandbox.schedule('web', cpu(4))).toBe('a');
  });
});

describe('preemption', () => {
  const on = (nodeName: string, priority: number, cores: number) => ({ nodeName, priority, ...cpu(cores) });

  test('removes the fewest and least pods that make room', () => {
    const sandbox = new Sandbox(nodes('a', 'b')).add('a1', on('a', 5, 4));
    sandbox
      .add('b1', on('b', 1, 1))
      .add('b2', on('b', 2, 1))
      .add('b3', on('b', 3, 2));
    expect(sandbox.schedule('vip', { priority: 9, ...cpu(2) })).toBe('preempt b b1 b2');
  });

  test('spares equals, and is off under preemptionPolicy Never', () => {
    const sandbox = new Sandbox(nodes('a')).add('sitting', on('a', 5, 4));
    expect(sandbox.schedule('equal', { priority: 5, ...cpu(1) })).toContain('Insufficient cpu');
    expect(sandbox.schedule('polite', { priority: 9, preemptionPolicy: 'Never', ...cpu(1) })).toContain('Insufficient');
  });

  test('prefers a node where no disruption budget is broken', () => {
    const sandbox = new Sandbox(nodes('a', 'b')).add('guarded', { ...on('a', 1, 4), labels: { app: 'db' } });
    sandbox.budgets.put({
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: metadataOf('db', { namespace: 'default' }),
      spec: { selector: { matchLabels: { app: 'db' } } },
      status: { disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1 },
    });
    expect(sandbox.add('free', on('b', 2, 4)).schedule('vip', { priority: 9, ...cpu(1) })).toBe('preempt b free');
  });

  test('holds the freed room, and takes no more victims while the first are leaving', () => {
    const sandbox = new Sandbox(nodes('a')).add('one', on('a', 1, 2)).add('two', on('a', 1, 2));
    expect(sandbox.schedule('vip', { priority: 9, ...cpu(4) })).toBe('preempt a one two');
    expect(sandbox.remove('one').outcomeOf('vip')).toBe('preempt a');
    expect(sandbox.schedule('opportunist', { priority: 1, ...cpu(2) })).toContain('Insufficient cpu');
    expect(sandbox.remove('two').outcomeOf('vip')).toBe('a');
  });

  test('a still higher pod takes held room without deleting the pod that it was held for', () => {
    const sandbox = new Sandbox(nodes('a')).add('low', on('a', 1, 4));
    expect(sandbox.schedule('middle', { priority: 5, ...cpu(4) })).toBe('preempt a low');
    expect(sandbox.schedule('high', { priority: 9, ...cpu(4) })).toBe('preempt a low');
    expect(sandbox.remove('low').outcomeOf('high')).toBe('a');
  });
});

describe('properties', () => {
  const term = (app: string, topologyKey: string) => ({ labelSelector: { matchLabels: { app } }, topologyKey });
  const required = (app: string, key: string) => ({ requiredDuringSchedulingIgnoredDuringExecution: [term(app, key)] });
  const preferred = (app: string) => ({
    preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 7, podAffinityTerm: term(app, 'zone') }],
  });
  const spread = (app: string, whenUnsatisfiable: 'DoNotSchedule' | 'ScheduleAnyway', key = 'zone') => [
    { maxSkew: 1, whenUnsatisfiable, ...term(app, key) },
  ];
  const workloads: PodSketch[] = [
    { labels: { app: 'plain' }, owner: 'plain', requests: { cpu: '700m', memory: '900' } },
    { labels: { app: 'big' }, requests: { cpu: '2', memory: '100' } },
    { labels: { app: 'lone' }, affinity: { podAntiAffinity: required('lone', HOSTNAME) } },
    { labels: { app: 'shy' }, affinity: { podAntiAffinity: required('big', 'zone') } },
    { labels: { app: 'fan' }, affinity: { podAffinity: required('plain', 'zone') } },
    { labels: { app: 'herd' }, affinity: { podAffinity: required('herd', 'zone') } },
    { labels: { app: 'flat' }, topologySpreadConstraints: spread('flat', 'DoNotSchedule', HOSTNAME) },
    { labels: { app: 'soft' }, affinity: { podAffinity: preferred('big'), podAntiAffinity: preferred('plain') } },
    { labels: { app: 'even' }, topologySpreadConstraints: spread('even', 'DoNotSchedule'), ...cpu('500m') },
    { labels: { app: 'loose' }, topologySpreadConstraints: spread('loose', 'ScheduleAnyway') },
  ];
  const someNodes = fc
    .array(fc.record({ zone: fc.constantFrom(...'vwxyz'.split('')), cores: fc.integer({ min: 1, max: 6 }) }), {
      minLength: 1,
      maxLength: 16,
      size: 'max',
    })
    .map((all) =>
      all.map(({ zone, cores }, at) => makeNode(`n${at}`, { labels: { zone }, allocatable: { cpu: `${cores}` } })),
    );
  /** A workload adds one of its pods, and a number removes a running pod. */
  const steps = fc.array(
    fc.oneof({ weight: 3, arbitrary: fc.constantFrom(...workloads) }, { weight: 1, arbitrary: fc.nat() }),
    { maxLength: 60, size: 'max' },
  );

  /** Plays the steps, and shows `check` each decision with the pods that ran before it. */
  function play(
    sandbox: Sandbox,
    script: (PodSketch | number)[],
    check: (sketch: PodSketch, outcome: string, running: Pod[]) => void,
  ) {
    for (const [at, step] of script.entries()) {
      const running = sandbox.pods.list();
      if (typeof step === 'number') {
        if (running.length > 0) sandbox.pods.remove(running[step % running.length]!);
        continue;
      }
      const outcome = sandbox.schedule(`p${at}`, step);
      check(step, outcome, running);
      if (outcome.startsWith('n')) sandbox.add(`p${at}`, { ...step, nodeName: outcome });
      else sandbox.remove(`p${at}`);
    }
  }

  test('remembered answers lead to the same decision as a fresh start', () => {
    fc.assert(
      fc.property(someNodes, steps, (cluster, script) => {
        play(new Sandbox(cluster), script, (sketch, outcome, running) => {
          const fresh = new Sandbox(cluster);
          for (const pod of running) fresh.pods.put(pod);
          expect(outcome).toBe(fresh.schedule('probe', sketch));
        });
      }),
    );
  });

  test('no node is overcommitted, though no binding has been seen yet', () => {
    fc.assert(
      fc.property(
        someNodes,
        fc.array(fc.integer({ min: 1, max: 3000 }), { size: 'max', maxLength: 30 }),
        (cluster, sizes) => {
          const sandbox = new Sandbox(cluster);
          const free = new Map(
            cluster.map((node) => [node.metadata.name, Number(node.status.allocatable!['cpu']) * 1000]),
          );
          for (const [at, millis] of sizes.entries()) {
            const outcome = sandbox.schedule(`p${at}`, cpu(`${millis}m`));
            if (free.has(outcome)) free.set(outcome, free.get(outcome)! - millis);
            else expect(Math.max(...free.values())).toBeLessThan(millis);
          }
          expect(Math.min(...free.values())).toBeGreaterThanOrEqual(0);
        },
      ),
    );
  });
});
