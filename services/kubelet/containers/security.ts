import { join } from 'node:path';
import type { Pod, SeccompProfile } from '#api/types';
import { runtime } from '#rpc/generated/cri';
import type { AnyContainer } from '../pods/members.ts';
import type { Image } from '../runtime/runtime.ts';

const { Mode } = runtime.v1.NamespaceOption;

/** The runtime hides nothing of the kernel by itself. */
const MASKED_PATHS = [
  ...[
    'acpi',
    'asound',
    'interrupts',
    'kcore',
    'keys',
    'latency_stats',
    'sched_debug',
    'scsi',
    'timer_list',
    'timer_stats',
  ].map((name) => `/proc/${name}`),
  '/sys/devices/virtual/powercap',
  '/sys/firmware',
];
const READ_ONLY_PATHS = ['bus', 'fs', 'irq', 'sys', 'sysrq-trigger'].map((name) => `/proc/${name}`);

/** With a `targetId`, a debugging container sees that container's processes. */
export function namespacesOf({ spec }: Pod, targetId?: string): runtime.v1.NamespaceOption.$Properties {
  const ownPid = spec.shareProcessNamespace ? Mode.POD : targetId ? Mode.TARGET : Mode.CONTAINER;
  return {
    network: spec.hostNetwork ? Mode.NODE : Mode.POD,
    ipc: spec.hostIPC ? Mode.NODE : Mode.POD,
    pid: spec.hostPID ? Mode.NODE : ownPid,
    targetId,
  };
}

function seccompOf(profile: SeccompProfile | undefined, rootDir: string): runtime.v1.SecurityProfile.$Properties {
  const { type = 'Unconfined', localhostProfile } = profile ?? {};
  const localhostRef = localhostProfile && join(rootDir, 'seccomp', localhostProfile);
  return { profileType: runtime.v1.SecurityProfile.Type[type], localhostRef };
}

function requireNonRoot(user: number | string, isFromSpec: boolean): void {
  if (typeof user === 'string') {
    throw new Error(
      `container has runAsNonRoot and image has non-numeric user (${user}), cannot verify user is non-root`,
    );
  }
  if (user !== 0) return;
  throw new Error(
    isFromSpec
      ? "container's runAsUser breaks non-root policy"
      : 'container has runAsNonRoot and image will run as root',
  );
}

/** The container's settings win over the pod's, and those over the image's. It throws if they forbid the user. */
export function securityOf(
  pod: Pod,
  { securityContext: own = {} }: AnyContainer,
  { image, rootDir, targetId }: { image: Pick<Image, 'user'>; rootDir: string; targetId?: string },
): runtime.v1.LinuxContainerSecurityContext.$Properties {
  const shared = pod.spec.securityContext ?? {};
  const { runAsUser, runAsGroup, runAsNonRoot, seccompProfile } = { ...shared, ...own };
  const user = runAsUser ?? image.user;
  if (runAsNonRoot) requireNonRoot(user, runAsUser !== undefined);
  // Naming the user makes the runtime forget the image's group, so it is named only when something must change.
  const namesUser = runAsUser !== undefined || runAsGroup !== undefined;
  const isMasked = own.procMount !== 'Unmasked';
  return {
    namespaceOptions: namespacesOf(pod, targetId),
    ...(namesUser && (typeof user === 'string' ? { runAsUsername: user } : { runAsUser: { value: user } })),
    runAsGroup: runAsGroup === undefined ? undefined : { value: runAsGroup },
    supplementalGroups: [shared.fsGroup ?? [], shared.supplementalGroups ?? []].flat(),
    capabilities: own.capabilities,
    privileged: own.privileged,
    readonlyRootfs: own.readOnlyRootFilesystem,
    noNewPrivs: own.allowPrivilegeEscalation === false,
    maskedPaths: isMasked ? MASKED_PATHS : [],
    readonlyPaths: isMasked ? READ_ONLY_PATHS : [],
    seccomp: seccompOf(seccompProfile, rootDir),
  };
}
