import { createHash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { cacheDir, makeOnce } from './cache.ts';
import { capture } from './capture.ts';
import type { Program } from './program.ts';

const VERSION_LIMIT_MS = 30_000;
/** An ELF file names its dynamic loader right after its headers. */
const ELF_HEAD_BYTES = 4096;

/** PATH, and the folders that only root's PATH has. */
export const searchPath = (env: NodeJS.ProcessEnv): string[] => [
  ...new Set([...(env.PATH ?? '').split(delimiter).filter(Boolean), '/usr/local/sbin', '/usr/sbin', '/sbin']),
];

export const findOnPath = (command: string, env: NodeJS.ProcessEnv): string | undefined =>
  searchPath(env)
    .map((folder) => join(folder, command))
    .find((path) => existsSync(path));

const compareVersions = (left: string, right: string): number => left.localeCompare(right, 'en', { numeric: true });

export function isWithin(printed: string, range: { oldest: string; before?: string }): boolean {
  const version = /\d+\.\d+(\.\d+)?/.exec(printed)?.[0];
  if (version === undefined || compareVersions(version, range.oldest) < 0) return false;
  return range.before === undefined || compareVersions(version, range.before) < 0;
}

/** Asking takes a Go program tens of milliseconds, which every `up` would pay, so the answer is kept. */
async function printedVersion(path: string, args: readonly string[], env: NodeJS.ProcessEnv): Promise<string> {
  const { size, mtimeMs } = statSync(path);
  const key = createHash('sha256').update(`${path} ${size} ${mtimeMs}`).digest('hex');
  const kept = await makeOnce(join(cacheDir(env), 'versions', key), async (draft) =>
    writeFile(draft, await capture(path, args, { env, timeout: VERSION_LIMIT_MS })),
  );
  return readFile(kept, 'utf8');
}

/** A script does not, and nor does a program that needs a loader. */
export const runsAlone = (file: Buffer): boolean =>
  file.toString('latin1', 0, 4) === '\x7fELF' && !file.subarray(0, ELF_HEAD_BYTES).includes('/ld-');

/** Whether `folder` has all of the program, in a build that a lab can use. */
export async function hasProgram(folder: string, program: Program, env: NodeJS.ProcessEnv): Promise<boolean> {
  if (!program.commands.every((command) => existsSync(join(folder, command)))) return false;
  const path = join(folder, program.commands[0]);
  if (program.isStatic && !runsAlone(await readFile(path))) return false;
  if (!program.version) return true;
  return isWithin(await printedVersion(path, program.version.args, env).catch(() => ''), program.version);
}

export const cachedProgramDir = (program: Program, env: NodeJS.ProcessEnv): string =>
  join(cacheDir(env), 'programs', program.name);

/** The folder with the program's commands: the machine's own copy if it will do, else the one in the cache. */
export async function findProgram(program: Program, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  for (const folder of [...(program.folders ?? searchPath(env)), join(cachedProgramDir(program, env), 'bin')]) {
    if (await hasProgram(folder, program, env)) return folder;
  }
  return undefined;
}
