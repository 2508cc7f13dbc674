import { allContainers } from '#api/pod-references';
import type { PodSecurityContext, PodTemplateSpec, SecurityContext } from '#api/types';

// The Pod Security Standards of Kubernetes 1.34. `baseline` stops the known ways out of a container.
// `restricted` also asks for the usual hardening.

export const LEVELS = ['privileged', 'baseline', 'restricted'] as const;
export type Level = (typeof LEVELS)[number];

export type PodLike = Required<Pick<PodTemplateSpec, 'spec'>> & Pick<PodTemplateSpec, 'metadata'>;
type AnyContainer = ReturnType<typeof allContainers>[number];

export interface Violation {
  readonly control: string;
  readonly detail: string;
}

/** Says what is wrong, in as many parts as it takes. A part that is false or empty is dropped. */
type Check = (pod: PodLike) => (string | false | undefined)[];

const words = (text: string): string[] => text.split(/\s+/);
const quoted = (values: readonly string[]): string => [...new Set(values)].map((value) => `"${value}"`).join(', ');

/** `container "a"` or `containers "a", "b"`, and nothing when there are none. */
const listed = (noun: string, items: readonly { name: string }[]): string =>
  items.length === 0 ? '' : `${noun}${items.length > 1 ? 's' : ''} ${quoted(items.map(({ name }) => name))}`;

const say = (who: string, what: string): string => who && `${who} ${what}`;

const containersWhere = (
  { spec }: PodLike,
  test: (context: SecurityContext, container: AnyContainer) => unknown,
): string =>
  listed(
    'container',
    allContainers(spec).filter((container) => test(container.securityContext ?? {}, container)),
  );

/** For the settings that both a pod and its containers have. */
const anyoneWhere = (pod: PodLike, test: (context: SecurityContext | PodSecurityContext) => unknown): string =>
  [test(pod.spec.securityContext ?? {}) ? 'pod' : '', containersWhere(pod, test)].filter(Boolean).join(' and ');

const DEFAULT_CAPABILITIES = words(
  'AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT',
);
export const SAFE_SYSCTLS = words(`kernel.shm_rmid_forced net.ipv4.ip_local_port_range net.ipv4.ip_local_reserved_ports
  net.ipv4.ip_unprivileged_port_start net.ipv4.ping_group_range net.ipv4.tcp_fin_timeout net.ipv4.tcp_keepalive_intvl
  net.ipv4.tcp_keepalive_probes net.ipv4.tcp_keepalive_time net.ipv4.tcp_rmem net.ipv4.tcp_syncookies net.ipv4.tcp_wmem`);
const SELINUX_TYPES = words('container_t container_init_t container_kvm_t container_engine_t');
const SAFE_VOLUME_FIELDS = words(
  'name configMap csi downwardAPI emptyDir ephemeral image persistentVolumeClaim projected secret',
);

const isUnconfined = (profile: { type: string } | undefined): boolean => profile?.type === 'Unconfined';

function addedCapabilities(pod: PodLike, allowed: string[]): string {
  const beyond = ({ capabilities }: SecurityContext = {}): string[] =>
    capabilities?.add?.filter((name) => !allowed.includes(name)) ?? [];
  const all = allContainers(pod.spec).flatMap(({ securityContext }) => beyond(securityContext));
  const who = containersWhere(pod, (context) => beyond(context).length);
  return say(who, `must not include ${quoted(all.sort())} in securityContext.capabilities.add`);
}

function handlerHosts({ livenessProbe, readinessProbe, startupProbe, lifecycle }: AnyContainer): boolean {
  const handlers = [livenessProbe, readinessProbe, startupProbe, lifecycle?.postStart, lifecycle?.preStop];
  return handlers.some((handler) => handler?.httpGet?.host || handler?.tcpSocket?.host);
}

const BASELINE: Record<string, Check> = {
  'forbidden AppArmor profile': (pod) => [
    say(
      anyoneWhere(pod, ({ appArmorProfile }) => isUnconfined(appArmorProfile)),
      'must not set AppArmor profile type to "Unconfined"',
    ),
    ...Object.entries(pod.metadata?.annotations ?? {})
      .filter(([key]) => key.startsWith('container.apparmor.security.beta.kubernetes.io/'))
      .map(([key, value]) => !/^(?:runtime\/default|localhost\/.*|)$/.test(value) && `${key}="${value}"`),
  ],
  'non-default capabilities': (pod) => [addedCapabilities(pod, DEFAULT_CAPABILITIES)],
  'host namespaces': ({ spec }) => [
    (['hostNetwork', 'hostPID', 'hostIPC'] as const)
      .flatMap((field) => (spec[field] ? [`${field}=true`] : []))
      .join(', '),
  ],
  'hostPath volumes': ({ spec }) => [listed('volume', spec.volumes?.filter(({ hostPath }) => hostPath) ?? [])],
  hostPort: (pod) => [
    say(
      containersWhere(pod, (_, { ports }) => ports?.some(({ hostPort }) => hostPort)),
      'must not use a hostPort',
    ),
  ],
  'probe or lifecycle host': (pod) => [
    say(
      containersWhere(pod, (_, container) => handlerHosts(container)),
      'must not name a host',
    ),
  ],
  privileged: (pod) => [
    say(
      containersWhere(pod, ({ privileged }) => privileged),
      'must not set securityContext.privileged=true',
    ),
  ],
  procMount: (pod) => [
    say(
      containersWhere(pod, ({ procMount }) => procMount === 'Unmasked'),
      'must not set securityContext.procMount to "Unmasked"',
    ),
  ],
  seLinuxOptions: (pod) => [
    say(
      anyoneWhere(
        pod,
        ({ seLinuxOptions: { type, user, role } = {} }) => user || role || (type && !SELINUX_TYPES.includes(type)),
      ),
      'set forbidden securityContext.seLinuxOptions',
    ),
  ],
  seccompProfile: (pod) => [
    say(
      anyoneWhere(pod, ({ seccompProfile }) => isUnconfined(seccompProfile)),
      'must not set securityContext.seccompProfile.type to "Unconfined"',
    ),
  ],
  'forbidden sysctls': ({ spec }) => [
    spec.securityContext?.sysctls?.flatMap(({ name }) => (SAFE_SYSCTLS.includes(name) ? [] : [name])).join(', '),
  ],
  hostProcess: (pod) => [
    say(
      anyoneWhere(pod, ({ windowsOptions }) => windowsOptions?.hostProcess),
      'must not set securityContext.windowsOptions.hostProcess=true',
    ),
  ],
};

/** For a setting that containers inherit: those that end up without it. */
function lacking(pod: PodLike, field: 'runAsNonRoot' | 'seccompProfile', value: string): string {
  if (pod.spec.securityContext?.[field] !== undefined) return '';
  const who = containersWhere(pod, (context) => context[field] === undefined);
  return who && `pod or ${who} must set securityContext.${field}${value}`;
}

const {
  'non-default capabilities': _capabilities,
  'hostPath volumes': _volumes,
  seccompProfile: noUnconfinedSeccomp,
  ...KEPT_FROM_BASELINE
} = BASELINE;

const RESTRICTED: Record<string, Check> = {
  ...KEPT_FROM_BASELINE,
  'allowPrivilegeEscalation != false': (pod) => [
    say(
      containersWhere(pod, (context) => context.allowPrivilegeEscalation !== false),
      'must set securityContext.allowPrivilegeEscalation=false',
    ),
  ],
  'unrestricted capabilities': (pod) => [
    say(
      containersWhere(pod, ({ capabilities }) => !capabilities?.drop?.includes('ALL')),
      'must set securityContext.capabilities.drop=["ALL"]',
    ),
    addedCapabilities(pod, ['NET_BIND_SERVICE']),
  ],
  'restricted volume types': ({ spec: { volumes = [] } }) => [
    listed(
      'volume',
      volumes.filter((volume) =>
        Object.entries(volume).some(([field, value]) => value && !SAFE_VOLUME_FIELDS.includes(field)),
      ),
    ),
  ],
  'runAsNonRoot != true': (pod) => [
    say(
      anyoneWhere(pod, ({ runAsNonRoot }) => runAsNonRoot === false),
      'must not set securityContext.runAsNonRoot=false',
    ),
    lacking(pod, 'runAsNonRoot', '=true'),
  ],
  'runAsUser=0': (pod) => [
    say(
      anyoneWhere(pod, ({ runAsUser }) => runAsUser === 0),
      'must not set runAsUser=0',
    ),
  ],
  seccompProfile: (pod) => [
    ...(noUnconfinedSeccomp?.(pod) ?? []),
    lacking(pod, 'seccompProfile', '.type to "RuntimeDefault" or "Localhost"'),
  ],
};

const CONTROLS: Record<Level, Record<string, Check>> = { privileged: {}, baseline: BASELINE, restricted: RESTRICTED };

export function violationsOf(level: Level, pod: PodLike): Violation[] {
  return Object.entries(CONTROLS[level])
    .map(([control, check]) => ({ control, detail: check(pod).filter(Boolean).join('; ') }))
    .filter(({ detail }) => detail !== '');
}
