import { constants } from 'node:fs';
import { type FileHandle, mkdir, open, readFile, readlink, realpath, writeFile } from 'node:fs/promises';
import { dirname, relative } from 'node:path';
import { hasCode } from '#process/errors';
import { runProgram, unlessMissing } from './files.ts';

/** Opens the name and not the file, so a FIFO or a device planted there does nothing. Node has no constant for it. */
const O_PATH = 0o10_000_000;

/** The mount points at or beneath `folder`, the latest first. */
export async function mountsUnder(folder: string): Promise<string[]> {
  const table = await readFile('/proc/self/mountinfo', 'utf8');
  const unescape = (field: string = ''): string =>
    field.replaceAll(/\\(\d{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
  const points = table.split('\n').map((line) => unescape(line.split(' ')[4]));
  return points.filter((point) => point === folder || point.startsWith(`${folder}/`)).reverse();
}

export async function unmountUnder(folder: string): Promise<void> {
  for (const point of await mountsUnder(folder)) await runProgram('umount', ['--lazy', '--no-mtab', point]);
}

/** Does nothing if one is already there. */
export async function mountMemory(folder: string, options: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  if ((await mountsUnder(folder)).includes(folder)) return;
  await runProgram('mount', ['--no-mtab', '-t', 'tmpfs', '-o', options, 'tmpfs', folder]);
}

const pathOf = (handle: FileHandle): string => `/proc/${process.pid}/fd/${handle.fd}`;

/**
 * Opens `subPath`, making the folders that are missing. A container that shares the volume can swap any step for a link
 * at any moment, so each step is opened relative to the last and checked after it is open.
 */
export async function openWithin(volume: string, subPath: string): Promise<FileHandle> {
  const root = await realpath(volume);
  let handle = await open(root, O_PATH | constants.O_DIRECTORY);
  try {
    const { mode } = await handle.stat();
    for (const step of subPath.split('/').filter(Boolean)) {
      const parent = handle;
      handle =
        (await unlessMissing(open(`${pathOf(parent)}/${step}`, O_PATH))) ?? (await makeFolder(parent, step, mode));
      await parent.close();
      if (/^\.\.(\/|$)/.test(relative(root, await readlink(pathOf(handle))))) {
        throw new Error(`subPath "${subPath}" leads out of its volume`);
      }
    }
    return handle;
  } catch (error) {
    await handle.close();
    throw error;
  }
}

async function makeFolder(parent: FileHandle, name: string, mode: number): Promise<FileHandle> {
  const path = `${pathOf(parent)}/${name}`;
  await mkdir(path).catch((error: unknown) => {
    if (!hasCode(error, 'EEXIST')) throw error;
  });
  const folder = await open(path, constants.O_DIRECTORY | constants.O_NOFOLLOW);
  await folder.chmod(mode & 0o7777);
  return folder;
}

/** Mounts what was opened and checked, whatever its name has come to mean since. */
export async function bindWithin(volume: string, subPath: string, target: string): Promise<void> {
  const source = await openWithin(volume, subPath);
  try {
    await unmountUnder(target);
    await mkdir(dirname(target), { recursive: true });
    if ((await source.stat()).isDirectory()) await mkdir(target, { recursive: true });
    else await writeFile(target, '');
    await runProgram('mount', ['--no-mtab', '--no-canonicalize', '--bind', pathOf(source), target]);
  } finally {
    await source.close();
  }
}
