import type { Stats } from 'node:fs';
import { chmod, lstat, mkdir, readdir, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { HostPathVolumeSource } from '#api/types';
import { runProgram, unlessMissing } from './files.ts';

const EXPECTATIONS: Record<string, [what: string, holds: (stats: Stats) => boolean]> = {
  Directory: ['directory', (stats) => stats.isDirectory()],
  File: ['file', (stats) => stats.isFile()],
  Socket: ['socket file', (stats) => stats.isSocket()],
  CharDevice: ['character device', (stats) => stats.isCharacterDevice()],
  BlockDevice: ['block device', (stats) => stats.isBlockDevice()],
};

const SET_GROUP_ID = 0o2000;

/** Makes or checks the path as its type says. Without a type, what is missing becomes a folder. */
export async function prepareHostPath({ path, type = '' }: HostPathVolumeSource, folderMode: number): Promise<void> {
  if ((await unlessMissing(stat(path))) === undefined) {
    if (type === 'DirectoryOrCreate' || type === '') {
      await mkdir(path, { recursive: true });
      await chmod(path, folderMode);
    }
    if (type === 'FileOrCreate') await writeFile(path, '');
  }
  const [what, holds] = EXPECTATIONS[type.replace('OrCreate', '')] ?? [];
  const stats = await unlessMissing(stat(path));
  if (holds && !(stats && holds(stats))) throw new Error(`hostPath type check failed: ${path} is not a ${what}`);
}

/** Gives a volume to the pod's fsGroup. The folder's set-group-ID bit passes that on to whatever is made in it later. */
export async function shareWithGroup(folder: string, group: number): Promise<void> {
  const { gid, mode } = await stat(folder);
  if (gid === group && mode & SET_GROUP_ID) return;
  // Neither follows the links that it meets. The top folder is marked last, as it is the sign that all is done.
  await runProgram('chgrp', ['-RhP', String(group), '--', folder]);
  await runProgram('chmod', ['-R', 'g+rwX', '--', folder]);
  await runProgram('find', [folder, '-depth', '-type', 'd', '-exec', 'chmod', 'g+s', '{}', '+']);
}

/** The space that a folder takes. Links are not followed. */
export async function diskUsage(path: string): Promise<number> {
  const stats = await unlessMissing(lstat(path));
  let bytes = (stats?.blocks ?? 0) * 512;
  if (!stats?.isDirectory()) return bytes;
  for (const name of (await unlessMissing(readdir(path))) ?? []) bytes += await diskUsage(join(path, name));
  return bytes;
}
