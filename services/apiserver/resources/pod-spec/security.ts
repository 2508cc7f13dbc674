import type { Container, PodSecurityContext, PodSpec, SeccompProfile, SecurityContext } from '#api/types';
import type { Field } from '../validation/field.ts';
import { innerPathProblems, matching, MAX_INT32 } from '../validation/formats.ts';

const SYSCTL_PART = '[a-z0-9](?:[-_a-z0-9]*[a-z0-9])?';
const sysctlProblems = matching(
  new RegExp(`^(?=.{1,253}$)(?:${SYSCTL_PART}[./])*${SYSCTL_PART}$`),
  "must have at most 253 characters, and consist of lower case words joined by '.' or '/'",
);
const IPC_SYSCTL = /^(?:kernel[./](?:shm|msg|sem$)|fs[./]mqueue[./])/;

const checkId = (id: Field<number | undefined>): void => id.between(0, MAX_INT32);

function checkProfile(profile: Field<SeccompProfile>): void {
  profile.at('type').required().oneOf('Localhost', 'RuntimeDefault', 'Unconfined');
  const file = profile.at('localhostProfile');
  if (profile.value.type === 'Localhost') {
    if (file.value === undefined) file.missing('must be set when the type is Localhost');
  } else if (file.value !== undefined) file.invalid('can only be set when the type is Localhost');
}

function checkSharedSettings(context: Field<SecurityContext | PodSecurityContext>): void {
  checkId(context.at('runAsUser'));
  checkId(context.at('runAsGroup'));
  context.at('seccompProfile').ifSet((profile) => {
    checkProfile(profile);
    if (profile.value.type === 'Localhost') profile.at('localhostProfile').is(innerPathProblems);
  });
  context.at('appArmorProfile').ifSet(checkProfile);
}

export function checkContainerSecurity(container: Field<Container>, pod: PodSpec): void {
  container.at('securityContext').ifSet((context) => {
    checkSharedSettings(context);
    const { allowPrivilegeEscalation, privileged, capabilities, procMount } = context.value;
    context.at('procMount').oneOf('Default', 'Unmasked');
    if (procMount === 'Unmasked' && pod.hostUsers !== false) {
      context.at('procMount').invalid('`hostUsers` must be false to use `Unmasked`');
    }
    if (allowPrivilegeEscalation === false && (privileged || capabilities?.add?.includes('CAP_SYS_ADMIN'))) {
      context.invalid('cannot set `allowPrivilegeEscalation` to false and be `privileged` or add CAP_SYS_ADMIN');
    }
  });
}

export function checkPodSecurity(spec: Field<PodSpec>): void {
  const { hostNetwork, hostIPC, hostPID, hostUsers, shareProcessNamespace } = spec.value;
  const context = spec.at('securityContext').or({});
  checkSharedSettings(context);
  checkId(context.at('fsGroup'));
  context.at('supplementalGroups').each(checkId);
  context.at('fsGroupChangePolicy').oneOf('Always', 'OnRootMismatch');
  context.at('supplementalGroupsPolicy').oneOf('Merge', 'Strict');
  context.at('seLinuxChangePolicy').oneOf('Recursive');
  const sysctls = new Set<string>();
  context.at('sysctls').each((sysctl) => {
    const name = sysctl.at('name');
    name.required().is(sysctlProblems).unique(sysctls);
    if (hostNetwork && /^net[./]/.test(name.value)) name.invalid("may not be specified when 'hostNetwork' is true");
    if (hostIPC && IPC_SYSCTL.test(name.value)) name.invalid("may not be specified when 'hostIPC' is true");
  });
  if (shareProcessNamespace && hostPID) {
    spec.at('shareProcessNamespace').invalid('ShareProcessNamespace and HostPID cannot both be enabled');
  }
  if (hostUsers === false) {
    for (const key of ['hostNetwork', 'hostPID', 'hostIPC'] as const) spec.at(key).absent('when `hostUsers` is false');
  }
  spec.at('os').ifSet((os) => {
    if (os.value.name === '') os.at('name').missing();
    else os.holding(os.value.name).oneOf('linux', 'windows');
  });
}
