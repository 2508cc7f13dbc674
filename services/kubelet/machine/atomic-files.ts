// A volume of files changes all at once. Each visible name is a link into `..data`, itself a link that one rename replaces.
import { createHash } from 'node:crypto';
import { chmod, chown, mkdir, readdir, readlink, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { ProjectedFile } from '../volumes/content.ts';
import { unlessMissing } from './files.ts';

const CURRENT = '..data';
const GROUP_READABLE = 0o440;

/** Named by its content, so that writing the same again changes nothing. */
function versionOf(files: readonly ProjectedFile[]): string {
  const hash = createHash('sha256');
  for (const { path, mode, data } of files) hash.update(`${path}\0${mode}\0${data.length}\0`).update(data);
  return `..${hash.digest('hex').slice(0, 20)}`;
}

async function writeVersion(folder: string, files: readonly ProjectedFile[], group: number | undefined): Promise<void> {
  await mkdir(folder, { recursive: true });
  for (const { path, data, mode } of files) {
    if (path.startsWith('..') || path.split('/').includes('..')) throw new Error(`"${path}" leads out of its volume`);
    const file = join(folder, path);
    if (path.includes('/')) await mkdir(dirname(file), { recursive: true });
    await writeFile(file, data, { mode });
    if (group !== undefined) await chown(file, -1, group);
    await chmod(file, group === undefined ? mode : mode | GROUP_READABLE);
  }
}

/** Safe to repeat after being killed at any point. */
export async function writeFilesAtomically(
  folder: string,
  files: readonly ProjectedFile[],
  group?: number,
): Promise<void> {
  const version = versionOf(files);
  const at = (name: string): string => join(folder, name);
  if ((await unlessMissing(readlink(at(CURRENT)))) !== version) {
    await writeVersion(at(version), files, group);
    await rm(at(`${CURRENT}_tmp`), { force: true });
    await symlink(version, at(`${CURRENT}_tmp`));
    await rename(at(`${CURRENT}_tmp`), at(CURRENT));
  }
  const present = await readdir(folder, { withFileTypes: true });
  const visible = new Set(files.map(({ path }) => join(path).split('/')[0] ?? ''));
  // Other entries are the mount points of volumes nested in this one.
  const stale = present
    .filter((entry) => entry.isSymbolicLink() || entry.name.startsWith('..'))
    .filter(({ name }) => name !== CURRENT && name !== version && !visible.has(name));
  const missing = [...visible].filter((name) => !present.some((entry) => entry.name === name));
  await Promise.all([
    ...missing.map((name) => symlink(join(CURRENT, name), at(name))),
    ...stale.map(({ name }) => rm(at(name), { recursive: true })),
  ]);
}
