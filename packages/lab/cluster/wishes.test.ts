import fc from 'fast-check';
import { expect, test } from 'vitest';
import { describeNode } from './nodes.ts';
import { defaultSpec, numberedNodes } from './spec.ts';
import { grantWishes } from './wishes.ts';

const stored = grantWishes(undefined, {
  runtime: 'simulated',
  port: 7000,
  nodes: [describeNode('node-1', { cpu: '8' }), describeNode('node-2', {})],
  args: { apiserver: ['--a=1'], kubelet: ['--b=1'] },
});

test('a new cluster takes the defaults, and an old one stays as it was', () => {
  expect(grantWishes(undefined, {})).toEqual(defaultSpec);
  expect(grantWishes(stored, {})).toEqual(stored);
});

test("new arguments replace one process's old ones and leave the others'", () => {
  expect(grantWishes(stored, { args: { kubelet: [] } }).args).toEqual({ apiserver: ['--a=1'], kubelet: [] });
});

test('more nodes are added to those that there are', () => {
  expect(grantWishes(stored, { nodes: 3 }).nodes.map(({ cpu }) => cpu)).toEqual(['8', '2', '2']);
});

test.each([
  [{ runtime: 'containerd' }, '--runtime simulated, which cannot change'],
  [{ controlPlanes: 3 }, '--control-planes 1, which cannot change'],
  [{ nodes: 1 }, 'pinnace node remove node-2'],
  [{ nodes: 5001 }, 'at most 5000 nodes'],
] as const)('%j is refused', (wishes, message) => {
  expect(() => grantWishes(stored, wishes)).toThrow(message);
});

test('however many nodes are simulated, the first three can be killed alone and the processes are few', () => {
  fc.assert(
    fc.property(fc.integer({ min: 0, max: 5000 }), (count) => {
      const nodes = numberedNodes(count, 'simulated');
      expect(nodes.slice(0, 3).filter(({ name, host }) => name !== host)).toEqual([]);
      expect(new Set(nodes.map(({ host }) => host)).size).toBeLessThanOrEqual(13);
    }),
  );
});
