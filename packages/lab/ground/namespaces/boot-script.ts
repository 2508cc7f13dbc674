// What a host's first process does. A host sees the machine's files, and has its own /run, /etc and /sys over them.
import { shellWord } from '../../host/shell.ts';
import type { Hierarchy } from './hierarchies.ts';

/** Where a host sees its own folder. The path is short, as sockets beneath it need. */
export const HOST_HOME = '/run/pinnace';

/** Where nodes keep persistent volumes: each its own, and one folder for all. */
const LOCAL_FOLDER = '/var/lib/pinnace/volumes';
export const SHARED_FOLDER = '/var/lib/pinnace/shared';

export const PREAMBLE = `set -e
mount() { command mount --no-mtab --no-canonicalize "$@"; }`;

/** Covering the machine's cgroups would not do, as runc finds covered mounts too. */
export const UNMOUNT_CGROUPS = 'umount --no-mtab --lazy /sys/fs/cgroup';

/** As process 1, the shell collects the orphans while it waits. */
export const STAY_UP = `cd /
echo ready
while :; do sleep 86400 & wait || :; done
`;

export interface Boot {
  readonly name: string;
  /** The host's folder on the machine. */
  readonly folder: string;
  readonly sharedFolder: string;
  readonly hierarchies: readonly Hierarchy[];
  /** Whether it runs pods. */
  readonly isNode: boolean;
  /** Files and folders of the machine that pods must not reach, even through a hostPath. */
  readonly hidden: readonly string[];
  /** Text by file name. */
  readonly etc: Readonly<Record<string, string>>;
}

/** `volatile`, because otherwise unmounting an overlay syncs the machine's whole disk. */
function overlay(target: string, store: string): string {
  return `rm -rf ${store}/work
mkdir -p ${store}/upper ${store}/work
mount -t overlay -o lowerdir=${target},upperdir=${store}/upper,workdir=${store}/work,index=off,volatile overlay ${target}`;
}

/** Mounted from inside the host's cgroup namespace, each shows the host's cgroup as its root. */
export function cgroupMounts(hierarchies: readonly Hierarchy[]): string {
  if (hierarchies.some(({ version }) => version === 2)) return 'mount -t cgroup2 cgroup2 /sys/fs/cgroup';
  // `name=systemd` controls nothing, but containerd measures no container while any of its hierarchies is out of sight.
  const folderOf = (controllers: string): string => controllers.replace('name=', '');
  const mounts = hierarchies.flatMap(({ controllers }) => [
    `mount -t cgroup -o ${controllers} cgroup ${folderOf(controllers)}`,
    ...(controllers.includes(',') ? controllers.split(',').map((name) => `ln -s ${controllers} ${name}`) : []),
  ]);
  return `mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
cd /sys/fs/cgroup
mkdir ${hierarchies.map(({ controllers }) => folderOf(controllers)).join(' ')}
${mounts.join('\n')}`;
}

function nodeMounts({ hidden, hierarchies }: Boot): string {
  return `for path in ${hidden.map(shellWord).join(' ')}; do
  if [ -d "$path" ]; then mount -t tmpfs -o ro tmpfs "$path"; elif [ -e "$path" ]; then mount --bind /dev/null "$path"; fi
done
${overlay('/var/lib', `${HOST_HOME}/var/lib`)}
${overlay('/var/log', `${HOST_HOME}/var/log`)}
mkdir -p ${LOCAL_FOLDER} ${SHARED_FOLDER} ${HOST_HOME}/volumes
mount --bind ${HOST_HOME}/volumes ${LOCAL_FOLDER}
mount --bind /proc/self/fd/3 ${SHARED_FOLDER}
mkdir -p /etc/kubernetes/manifests ${HOST_HOME}/manifests
mount --bind ${HOST_HOME}/manifests /etc/kubernetes/manifests
${cgroupMounts(hierarchies)}
echo 1 >/proc/sys/net/ipv4/ip_forward
mount --make-rshared /`;
}

export function bootScript(boot: Boot): string {
  const etcFiles = Object.entries(boot.etc).map(
    ([name, text]) => `printf %s ${shellWord(text)} >/run/etc/upper/${name}`,
  );
  return `${PREAMBLE}
printf %s ${shellWord(boot.name)} >/proc/sys/kernel/hostname
# A working folder and an open one stay within reach, even if a new mount covers their paths.
mkdir -p ${shellWord(boot.sharedFolder)}
exec 3<${shellWord(boot.sharedFolder)}
cd ${shellWord(boot.folder)}
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p ${HOST_HOME} /run/etc/upper
mount --bind . ${HOST_HOME}
${etcFiles.join('\n')}
${overlay('/etc', '/run/etc')}
${UNMOUNT_CGROUPS}
mount -t sysfs sysfs /sys
${boot.isNode ? nodeMounts(boot) : ''}
exec 3<&-
${STAY_UP}`;
}
