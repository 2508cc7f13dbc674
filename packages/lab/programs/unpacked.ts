import { existsSync, realpathSync } from 'node:fs';
import { mkdir, readdir, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { AptSource, Program } from './program.ts';

/** A script that runs `file` with the libraries that were unpacked beside it. It finds them wherever it is moved. */
function launcher(file: string, libraryFolders: string[]): string {
  const inRoot = (path: string): string => `$root/${path}`;
  // iptables loads its extensions from a folder of their own.
  const extensions = libraryFolders.find((folder) => basename(folder) === 'xtables');
  return [
    '#!/bin/sh',
    'root="${0%/*}/../root"',
    `export LD_LIBRARY_PATH="${libraryFolders.map(inRoot).join(':')}"`,
    ...(extensions ? [`export XTABLES_LIBDIR="${inRoot(extensions)}"`] : []),
    `exec "${inRoot(file)}" "$@"\n`,
  ].join('\n');
}

/** Fills `dir/bin` with the program's commands, from the packages that were unpacked in `dir/root`. */
export async function exposeCommands(dir: string, program: Program, source: AptSource): Promise<void> {
  const root = realpathSync(join(dir, 'root'));
  // A link with an absolute target leads out to the machine's own files.
  const staysInside = (path: string): boolean => existsSync(path) && realpathSync(path).startsWith(root);
  const files = (await readdir(root, { recursive: true })).filter((file) => staysInside(join(root, file)));
  const libraryFolders = [...new Set(files.filter((file) => /\.so(\.\d+)*$/.test(file)).map(dirname))];
  const executables = files.filter((file) => /(^|\/)(s?bin|cni|cli-plugins)$/.test(dirname(file)));
  await mkdir(join(dir, 'bin'));
  for (const command of program.commands) {
    const name = source.files?.[command] ?? command;
    const file = executables.find((path) => basename(path) === name) ?? files.find((path) => path === name);
    if (file === undefined) throw new Error(`the package ${source.package} has no ${command}`);
    const path = join(dir, 'bin', command);
    if (libraryFolders.length === 0 || program.isStatic) await symlink(join('../root', file), path);
    else await writeFile(path, launcher(file, libraryFolders), { mode: 0o755 });
  }
}
