import { expect, test } from 'vitest';
import { type Level, type PodLike, violationsOf } from './standards.ts';

const hardened = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
const podContext = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };

function controls(level: Level, spec: object, context: object = {}, container: object = {}): string[] {
  const initContainers = [{ name: 'init', securityContext: { ...hardened, ...context }, ...container }];
  const pod = { spec: { securityContext: podContext, containers: [], initContainers, ...spec } } as PodLike;
  return violationsOf(level, pod).map(({ control }) => control);
}

test('a hardened pod meets every level', () => {
  expect(
    controls(
      'restricted',
      { volumes: [{ name: 'a', emptyDir: {} }] },
      { capabilities: { drop: ['ALL'], add: ['NET_BIND_SERVICE'] } },
    ),
  ).toEqual([]);
});

test.each<[string, object, object?, object?]>([
  ['forbidden AppArmor profile', {}, { appArmorProfile: { type: 'Unconfined' } }],
  ['non-default capabilities', {}, { capabilities: { add: ['SYS_ADMIN'] } }],
  ['host namespaces', { hostIPC: true }],
  ['hostPath volumes', { volumes: [{ name: 'a', hostPath: { path: '/' } }] }],
  ['hostPort', {}, {}, { ports: [{ hostPort: 80 }] }],
  ['probe or lifecycle host', {}, {}, { lifecycle: { preStop: { httpGet: { host: 'elsewhere' } } } }],
  ['privileged', {}, { privileged: true }],
  ['procMount', {}, { procMount: 'Unmasked' }],
  ['seLinuxOptions', {}, { seLinuxOptions: { type: 'spc_t' } }],
  ['seccompProfile', {}, { seccompProfile: { type: 'Unconfined' } }],
  ['forbidden sysctls', { securityContext: { sysctls: [{ name: 'kernel.msgmax' }] } }],
  ['hostProcess', {}, { windowsOptions: { hostProcess: true } }],
])('baseline refuses %s, and so does restricted', (control, spec, context = {}, container = {}) => {
  expect(controls('baseline', spec, context, container)).toEqual([control]);
  expect(controls('restricted', spec, context, container)).not.toEqual([]);
  expect(controls('privileged', spec, context, container)).toEqual([]);
});

test.each<[string, object, object?]>([
  ['allowPrivilegeEscalation != false', {}, { allowPrivilegeEscalation: undefined }],
  ['unrestricted capabilities', {}, { capabilities: { drop: ['ALL'], add: ['CHOWN'] } }],
  ['restricted volume types', { volumes: [{ name: 'a', nfs: {} }] }],
  ['runAsNonRoot != true', {}, { runAsNonRoot: false }],
  ['runAsUser=0', {}, { runAsUser: 0 }],
  ['seccompProfile', { securityContext: { runAsNonRoot: true } }],
])('only restricted refuses %s', (control, spec, context = {}) => {
  expect([controls('baseline', spec, context), controls('restricted', spec, context)]).toEqual([[], [control]]);
});
