import { posix } from 'node:path';
import { sameJson } from '#api/equal';
import type { FieldError } from '#api/field-error';
import { allContainers } from '#api/pod-references';
import type { PodSecurityContext, PodSpec, SecurityContext, Volume } from '#api/types';
import { matchesPath, names } from '../../authorization/rbac/rules.ts';
import { faultsOf, type Field } from '../../resources/validation/field.ts';
import { SAFE_SYSCTLS } from '../pod-security/standards.ts';
import type { IdStrategy, PolicySpec, Range } from './kind.ts';

type AnyContainer = ReturnType<typeof allContainers>[number];

const firstId = (strategy: IdStrategy | undefined): number | undefined =>
  strategy?.rule === 'MustRunAs' ? (strategy.ranges?.[0]?.min ?? 0) : undefined;

/** Sets what is not set, and makes no empty security context on the way. */
function fill<T extends object>(owner: { securityContext?: T }, defaults: Partial<T>): void {
  for (const [field, value] of Object.entries(defaults)) {
    if (value === undefined || owner.securityContext?.[field as keyof T] !== undefined) continue;
    owner.securityContext = { ...owner.securityContext, [field]: value } as T;
  }
}

function applyCapabilities(
  { defaultAddCapabilities = [], requiredDropCapabilities = [] }: PolicySpec,
  container: AnyContainer,
): void {
  const { add = [], drop = [] } = container.securityContext?.capabilities ?? {};
  const toAdd = defaultAddCapabilities.filter((name) => !add.includes(name) && !drop.includes(name));
  const toDrop = requiredDropCapabilities.filter((name) => !drop.includes(name));
  if (toAdd.length + toDrop.length === 0) return;
  container.securityContext = {
    ...container.securityContext,
    capabilities: { add: [...add, ...toAdd], drop: [...drop, ...toDrop] },
  };
}

/** Fills in what the policy demands and the pod leaves open. */
export function applyPolicy(policy: PolicySpec, spec: PodSpec): void {
  const group = firstId(policy.supplementalGroups);
  fill<PodSecurityContext>(spec, {
    fsGroup: firstId(policy.fsGroup),
    supplementalGroups: group === undefined ? undefined : [group],
    seLinuxOptions: policy.seLinux?.rule === 'MustRunAs' ? policy.seLinux.seLinuxOptions : undefined,
  });
  spec.runtimeClassName ??= policy.runtimeClass?.defaultRuntimeClassName;
  const inherited = spec.securityContext ?? {};
  for (const container of allContainers(spec)) {
    const { runAsUser, runAsGroup, runAsNonRoot } = { ...inherited, ...container.securityContext };
    fill<SecurityContext>(container, {
      runAsUser: runAsUser === undefined ? firstId(policy.runAsUser) : undefined,
      runAsGroup: runAsGroup === undefined ? firstId(policy.runAsGroup) : undefined,
      runAsNonRoot:
        (policy.runAsUser?.rule === 'MustRunAsNonRoot' && (runAsUser ?? runAsNonRoot) === undefined) || undefined,
      readOnlyRootFilesystem: policy.readOnlyRootFilesystem || undefined,
      allowPrivilegeEscalation:
        policy.defaultAllowPrivilegeEscalation ?? (policy.allowPrivilegeEscalation === false ? false : undefined),
    });
    applyCapabilities(policy, container);
  }
}

const within = (ranges: Range[] = [], value: number): boolean =>
  ranges.some(({ min = 0, max = 0 }) => value >= min && value <= max);
const describeRanges = (ranges: Range[] = []): string =>
  `[${ranges.map(({ min = 0, max = 0 }) => `${min}-${max}`).join(', ')}]`;

function checkId(id: Field<number | undefined>, { rule, ranges }: IdStrategy = {}): void {
  if (rule === 'MustRunAs' && id.value === undefined) id.missing();
  if (rule === 'MustRunAs' || rule === 'MayRunAs')
    id.must((value) => within(ranges, value), `must be in the ranges: ${describeRanges(ranges)}`);
}

function checkContainer(policy: PolicySpec, container: Field<AnyContainer>, inherited: PodSecurityContext = {}): void {
  const context = container.child('securityContext', { ...inherited, ...container.value.securityContext });
  const { runAsUser, runAsNonRoot, readOnlyRootFilesystem, allowPrivilegeEscalation, seLinuxOptions } = context.value;
  checkId(context.at('runAsUser'), policy.runAsUser);
  checkId(context.at('runAsGroup'), policy.runAsGroup);
  if (
    policy.runAsUser?.rule === 'MustRunAsNonRoot' &&
    (runAsUser === 0 || runAsNonRoot === false || (runAsUser ?? runAsNonRoot) === undefined)
  ) {
    context.at('runAsUser').invalid('running with the root UID is forbidden');
  }
  if (policy.seLinux?.rule === 'MustRunAs' && !sameJson(seLinuxOptions, policy.seLinux.seLinuxOptions)) {
    context.at('seLinuxOptions').invalid("must be the policy's");
  }
  context
    .at('privileged')
    .must((privileged) => !privileged || policy.privileged, 'Privileged containers are not allowed');
  context
    .at('procMount')
    .must((type) => (policy.allowedProcMountTypes ?? ['Default']).includes(type), 'ProcMountType is not allowed');
  if (policy.readOnlyRootFilesystem && !readOnlyRootFilesystem)
    context.at('readOnlyRootFilesystem').invalid('ReadOnlyRootFilesystem must be set to true');
  if (policy.allowPrivilegeEscalation === false && allowPrivilegeEscalation !== false) {
    context.at('allowPrivilegeEscalation').invalid('Allowing privilege escalation for containers is not allowed');
  }
  const capabilities = context.at('capabilities');
  const mayAdd = [...(policy.allowedCapabilities ?? []), ...(policy.defaultAddCapabilities ?? [])];
  capabilities.at('add').each((added) => added.must((name) => names(mayAdd, name), 'capability may not be added'));
  for (const name of policy.requiredDropCapabilities ?? []) {
    if (!capabilities.value?.drop?.includes(name))
      capabilities.at('drop').invalid(`${name} is required to be dropped but was not found`);
  }
  container
    .at('ports')
    .each((port) =>
      port
        .at('hostPort')
        .must(
          (number) => within(policy.hostPorts, number),
          `Host port is not allowed to be used. Allowed ports: ${describeRanges(policy.hostPorts)}`,
        ),
    );
}

const isBeneath = (path: string, prefix: string): boolean =>
  `${posix.normalize(path)}/`.startsWith(posix.normalize(`${prefix}/`));

function checkVolume(policy: PolicySpec, volume: Field<Volume>, spec: PodSpec): void {
  const { name, hostPath, flexVolume, csi } = volume.value;
  const [type = 'emptyDir'] = Object.entries(volume.value).find(([field, value]) => field !== 'name' && value) ?? [];
  // The service account's token used to be a Secret, and policies were written for that.
  const isToken = type === 'projected' && name.startsWith('kube-api-access-') && names(policy.volumes, 'secret');
  const allowedTypes = policy.volumes?.map((allowed) => allowed.toLowerCase());
  if (!isToken && !names(allowedTypes, type.toLowerCase()))
    volume.holding(type).invalid(`${type} volumes are not allowed to be used`);
  if (hostPath && policy.allowedHostPaths) {
    const isWritten = allContainers(spec).some(({ volumeMounts }) =>
      volumeMounts?.some((mount) => mount.name === name && !mount.readOnly),
    );
    const isAllowed = policy.allowedHostPaths.some(
      ({ pathPrefix = '', readOnly }) => isBeneath(hostPath.path, pathPrefix) && !(readOnly && isWritten),
    );
    if (!isAllowed) volume.at('hostPath').at('path').invalid('is not allowed to be used, or only read-only');
  }
  if (flexVolume && policy.allowedFlexVolumes?.every(({ driver }) => driver !== flexVolume.driver)) {
    volume.at('flexVolume').at('driver').invalid('is not allowed to be used');
  }
  if (csi && !policy.allowedCSIDrivers?.some((driver) => driver.name === csi.driver))
    volume.at('csi').at('driver').invalid('is not allowed to be used');
}

function checkPodContext(policy: PolicySpec, context: Field<PodSecurityContext | undefined>): void {
  const groups = context.at('supplementalGroups');
  const listed = (patterns: string[] = [], name: string): boolean =>
    patterns.some((pattern) => matchesPath(pattern, name));
  checkId(context.at('fsGroup'), policy.fsGroup);
  if (policy.supplementalGroups?.rule === 'MustRunAs') groups.required();
  groups.each((group) => checkId(group, policy.supplementalGroups));
  context
    .at('sysctls')
    .each((sysctl) =>
      sysctl
        .at('name')
        .must(
          (name) =>
            !listed(policy.forbiddenSysctls, name) &&
            (SAFE_SYSCTLS.includes(name) || listed(policy.allowedUnsafeSysctls, name)),
          'is not allowed',
        ),
    );
}

export const faultsUnder = (policy: PolicySpec, podSpec: PodSpec): FieldError[] =>
  faultsOf({ spec: podSpec }, (pod) => {
    const spec = pod.at('spec');
    for (const [field, label] of [
      ['hostNetwork', 'Host network'],
      ['hostPID', 'Host PID'],
      ['hostIPC', 'Host IPC'],
    ] as const) {
      spec.at(field).must((isUsed) => !isUsed || policy[field], `${label} is not allowed to be used`);
    }
    checkPodContext(policy, spec.at('securityContext'));
    spec.at('volumes').each((volume) => checkVolume(policy, volume, podSpec));
    spec
      .at('runtimeClassName')
      .must(
        (name) => !policy.runtimeClass || names(policy.runtimeClass.allowedRuntimeClassNames, name),
        'is not allowed',
      );
    for (const list of ['initContainers', 'containers', 'ephemeralContainers'] as const) {
      const containers: Field<AnyContainer[] | undefined> = spec.at(list);
      containers.each((container) => checkContainer(policy, container, podSpec.securityContext));
    }
  });
