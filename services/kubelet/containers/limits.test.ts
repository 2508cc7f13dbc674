import { expect, test } from 'vitest';
import { podWith } from '../pods/test-views.ts';
import { limitsOf } from './limits.ts';

const container = { name: 'app', resources: { limits: { memory: '32Mi' } } };
const pod = podWith({ containers: [container] });
const budget = { cpu: '2', memory: '1Gi' };

test('on cgroup v2 a container that runs out of memory is killed whole', () => {
  expect(limitsOf(pod, container, budget, true).unified).toEqual({ 'memory.oom.group': '1' });
});

test('on cgroup v1 a container has no setting of version 2', () => {
  expect(limitsOf(pod, container, budget, false)).not.toHaveProperty('unified');
});
