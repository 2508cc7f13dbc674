import { expect, test } from 'vitest';
import type { ContainerState, ContainerStatus, Pod, PodStatus } from '#api/types';
import { podColumns } from './pod-columns.ts';

const NOW_MS = Date.parse('2027-01-01T12:00:00Z');

const container = (name: string, state: ContainerState, more: Partial<ContainerStatus> = {}): ContainerStatus => ({
  name,
  state,
  ready: false,
  restartCount: 0,
  image: '',
  imageID: '',
  ...more,
});

function cellsOf(status: PodStatus, deletionTimestamp?: string): unknown[] {
  const spec = {
    initContainers: [{ name: 'init' }, { name: 'side', restartPolicy: 'Always' }],
    containers: [{ name: 'web' }],
  };
  const pod = { metadata: { deletionTimestamp }, spec, status } as Pod;
  return podColumns.slice(0, 3).map((column) => column.cell(pod, NOW_MS));
}

const done = container('init', { terminated: { exitCode: 0 } }, { restartCount: 7 });
const side = container('side', { running: {} }, { started: true, ready: true });
const started = { phase: 'Running', initContainerStatuses: [done, side] } satisfies PodStatus;
const crashed = { restartCount: 3, lastState: { terminated: { exitCode: 1, finishedAt: '2027-01-01T11:59:30Z' } } };

test.each<[PodStatus, unknown[]]>([
  [{ phase: 'Pending' }, ['0/2', 'Pending', '0']],
  [{ phase: 'Failed', reason: 'Evicted' }, ['0/2', 'Evicted', '0']],
  [{ phase: 'Pending', initContainerStatuses: [done, container('side', { running: {} })] }, ['0/2', 'Init:1/2', '7']],
  [
    { phase: 'Pending', initContainerStatuses: [container('init', { terminated: { exitCode: 2 } })] },
    ['0/2', 'Init:ExitCode:2', '0'],
  ],
  [{ ...started, containerStatuses: [container('web', { running: {} }, { ready: true })] }, ['2/2', 'Running', '0']],
  [
    { ...started, containerStatuses: [container('web', { waiting: { reason: 'CrashLoopBackOff' } }, crashed)] },
    ['1/2', 'CrashLoopBackOff', '3 (30s ago)'],
  ],
])('readiness, status and restarts come from the containers that matter now (%#)', (status, cells) => {
  expect(cellsOf(status)).toEqual(cells);
});

test('a deleted pod is Terminating until it has finished', () => {
  expect(cellsOf({ phase: 'Running' }, '2027-01-01T12:00:30Z')[1]).toBe('Terminating');
  expect(cellsOf({ phase: 'Succeeded' }, '2027-01-01T12:00:30Z')[1]).toBe('Succeeded');
});
