import { expect, test } from 'vitest';
import type { Container, PodSpec } from '#api/types';
import { podLimits, podRequests } from './pod-resources.ts';

const using = (cpu: string): Container => ({ name: 'c', resources: { requests: { cpu } } });
const sidecar = (cpu: string): Container => ({ ...using(cpu), restartPolicy: 'Always' });

test.each<[string, PodSpec, string]>([
  ['containers add up', { containers: [using('100m'), using('1')] }, '1100m'],
  ['init containers run one at a time', { initContainers: [using('2'), using('3')], containers: [using('1')] }, '3'],
  ['a sidecar runs beside the containers', { initContainers: [sidecar('2')], containers: [using('1')] }, '3'],
  ['a sidecar runs beside later init containers', { initContainers: [sidecar('2'), using('3')], containers: [] }, '5'],
  [
    'a sidecar starts after earlier init containers',
    { initContainers: [using('3'), sidecar('2')], containers: [] },
    '3',
  ],
  ["the pod's own request wins", { containers: [using('1')], resources: { requests: { cpu: '4' } } }, '4'],
  ['overhead comes on top', { containers: [using('1')], overhead: { cpu: '250m' } }, '1250m'],
])('%s', (_, spec, cpu) => {
  expect(podRequests({ spec }).get('cpu')).toBe(cpu);
});

test('overhead raises a limit and sets none', () => {
  const containers = [{ name: 'c', resources: { limits: { cpu: '1' } } }];
  expect([...podLimits({ spec: { containers, overhead: { cpu: '1', memory: '1Mi' } } })]).toEqual([['cpu', '2']]);
});
