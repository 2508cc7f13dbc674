import { expect, test } from 'vitest';
import { budgetFiles, parseHierarchies } from './hierarchies.ts';

const mount = (root: string, point: string, type: string, options: string) =>
  `30 25 0:26 ${root} ${point} rw,nosuid shared:9 - ${type} ${type} rw,${options}\n`;
const unified = mount('/', '/sys/fs/cgroup', 'cgroup2', 'nsdelegate');

test('version 2 has one hierarchy', () => {
  expect(parseHierarchies('0::/user.slice/session-1.scope\n', unified)).toEqual([
    { version: 2, controllers: '', mountPoint: '/sys/fs/cgroup', own: '/sys/fs/cgroup/user.slice/session-1.scope' },
  ]);
});

test('a machine with both versions uses the first, as far as it is mounted', () => {
  const memberships = '4:name=systemd:/\n3:cpu,cpuacct:/a\n2:memory:/docker/x/b\n1:rdma:/\n0::/\n';
  const mounts = [
    mount('/', '/c/cpu,cpuacct', 'cgroup', 'cpu,cpuacct'),
    mount('/docker/x', '/c/memory', 'cgroup', 'memory'),
    mount('/', '/c/systemd', 'cgroup', 'name=systemd'),
    unified,
  ];
  expect(parseHierarchies(memberships, mounts.join('')).map(({ own }) => own)).toEqual([
    '/c/systemd',
    '/c/cpu,cpuacct/a',
    '/c/memory/b',
  ]);
});

test.each([
  [2, '', 0.5, { 'cpu.max': '50000 100000', 'memory.max': '1024' }],
  [2, '', undefined, { 'cpu.max': 'max 100000', 'memory.max': '1024' }],
  [1, 'cpu,cpuacct', 0.5, { 'cpu.cfs_quota_us': '50000' }],
  [1, 'memory', 0.5, { 'memory.limit_in_bytes': '1024' }],
  [1, 'cpuset', 0.5, {}],
] as const)('a budget in version %i (%s) with %s cores', (version, controllers, cores, files) => {
  const hierarchy = { version, controllers, mountPoint: '', own: '' };
  expect(Object.fromEntries(budgetFiles(hierarchy, { cores, memoryBytes: 1024 }))).toEqual(files);
});
