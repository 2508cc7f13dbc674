import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cgroupMounts } from '#lab/ground/namespaces/boot-script';
import { Cgroup, removeCgroups } from '#lab/ground/namespaces/cgroups';
import { LAB_WEIGHT } from '#lab/ground/namespaces/ground';
import { ensurePrograms } from '#lab/programs/ensure';
import { systemClock } from '#process/clock';

/**
 * Runs a command as `scripts/isolated` does, and with a /run and cgroups of its own besides. It is for programs that
 * take the machine for theirs, as dockerd and upstream's kubelet do. Gives the exit code.
 */
export async function runInSandbox(command: string[], env: NodeJS.ProcessEnv): Promise<number> {
  const init = (await ensurePrograms(['catatonit'], console.log)).path('catatonit');
  const cgroup = Cgroup.forLab(`pinnace-sandbox-${process.pid}`).create();
  cgroup.weighAs(LAB_WEIGHT);
  const mounts = `set -e
# runc would find the old hierarchies among the mounts even when they are covered.
umount --recursive /sys/fs/cgroup
(${cgroupMounts(cgroup.hierarchies)})
mount -t tmpfs tmpfs /run
mount --make-rshared /
exec "$@"`;
  const inside = ['scripts/isolated', 'sh', '-c', mounts, 'sandbox', init, '--', ...command];
  const [program = '', ...args] = cgroup.enter(['unshare', '--cgroup', ...inside]);
  const child = spawn(program, args, { stdio: 'inherit', env });
  // An interrupt ends the sandbox, and this process stays to remove the cgroups.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => child.kill('SIGKILL'));
  await once(child, 'exit');
  await removeCgroups(cgroup.folders, systemClock);
  return child.exitCode ?? 1;
}
