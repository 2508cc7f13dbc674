import { expect, test } from 'vitest';
import type { PodSpec } from '#api/types';
import type { PolicySpec } from './kind.ts';
import { applyPolicy, faultsUnder } from './rules.ts';

const ids = { rule: 'MustRunAs', ranges: [{ min: 10, max: 20 }] };
const policy: PolicySpec = {
  runAsUser: ids,
  runAsGroup: ids,
  fsGroup: ids,
  supplementalGroups: ids,
  readOnlyRootFilesystem: true,
  allowPrivilegeEscalation: false,
  requiredDropCapabilities: ['KILL'],
  defaultAddCapabilities: ['CHOWN'],
  hostPorts: [{ min: 80, max: 80 }],
  volumes: ['hostPath'],
  allowedHostPaths: [{ pathPrefix: '/data', readOnly: true }],
};

function faults(spec: object, container: object = {}): string[] {
  const pod: PodSpec = { containers: [{ name: 'main', ...container }], ...spec };
  applyPolicy(policy, pod);
  return faultsUnder(policy, pod).map(({ path }) => path.split('.').at(-1)!);
}

const hostPath = (path: string) => ({ volumes: [{ name: 'host', hostPath: { path } }] });

test("a pod that asks for nothing meets a policy once it has the policy's defaults", () => {
  expect(faultsUnder(policy, { containers: [{ name: 'main' }] })).not.toEqual([]);
  expect(faults(hostPath('/data/logs'), { ports: [{ hostPort: 80 }] })).toEqual([]);
});

test.each<[string, object, object?]>([
  ['runAsUser', { securityContext: { runAsUser: 0 } }],
  ['fsGroup', { securityContext: { fsGroup: 21 } }],
  ['privileged', {}, { securityContext: { privileged: true } }],
  ['allowPrivilegeEscalation', {}, { securityContext: { allowPrivilegeEscalation: true } }],
  ['add[0]', {}, { securityContext: { capabilities: { add: ['SYS_ADMIN'] } } }],
  ['hostPort', {}, { ports: [{ hostPort: 81 }] }],
  ['hostNetwork', { hostNetwork: true }],
  ['volumes[0]', { volumes: [{ name: 'a', nfs: {} }] }],
  ['path', hostPath('/database')],
  ['path', hostPath('/data/../etc')],
  ['path', hostPath('/data'), { volumeMounts: [{ name: 'host' }] }],
])('a policy refuses %s in %j', (field, spec, container = {}) => {
  expect(faults(spec, container)).toEqual([field]);
});
