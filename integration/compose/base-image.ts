// A stand-in for the Dockerfile's base, for an engine that can reach nothing. It has what the real one has (Node, npm
// and Debian's essential commands), and also what the build would download, in the caches where the build looks first.
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { copyFile, mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { IMAGE_PROGRAMS } from '#lab/compose/programs';
import { cacheDir, withScratch } from '#lab/programs/cache';
import { capture } from '#lab/programs/capture';
import { ensurePrograms } from '#lab/programs/ensure';
import { cachedProgramDir, findOnPath } from '#lab/programs/installed';

const ESSENTIAL_PACKAGES = ['coreutils', 'dash', 'grep', 'hostname', 'mount', 'sed', 'util-linux'];
const { env } = process;

async function copy(from: string, to: string): Promise<void> {
  await mkdir(dirname(to), { recursive: true });
  await capture('cp', ['--archive', from, to], {});
}

async function essentialCommands(): Promise<string[]> {
  const listed = await capture('dpkg-query', ['--listfiles', ...ESSENTIAL_PACKAGES], {});
  return listed.split('\n').filter((path) => /^(\/usr)?\/s?bin\//.test(path) && existsSync(path));
}

/** The build loads some of these, and a real base has their libraries. */
const nativeAddons = (): string[] =>
  readdirSync('node_modules', { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.node'))
    .map((file) => join('node_modules', file));

async function librariesOf(files: string[]): Promise<string[]> {
  // ldd fails for a file that is static or no program, and still lists the libraries of the others.
  const listed = await capture('sh', ['-c', 'ldd "$@" 2>/dev/null; true', 'ldd', ...files], {});
  return [...new Set(listed.match(/\/\S+(?= \(0x)/g))];
}

/** Copies the programs, and gives the files whose libraries the image needs. */
async function addPrograms(root: string): Promise<string[]> {
  const programs = await ensurePrograms(IMAGE_PROGRAMS, console.log);
  const files: string[] = [];
  for (const program of IMAGE_PROGRAMS) {
    const cached = cachedProgramDir(program, env);
    const inImage = join(root, cachedProgramDir(program, { XDG_CACHE_HOME: '/opt' }));
    if (programs.path(program.commands[0]).startsWith(cached)) {
      await copy(cached, inImage);
      const all = readdirSync(cached, { recursive: true, encoding: 'utf8' });
      files.push(...all.filter((file) => /bin\/|cni\/|\.so/.test(file)).map((file) => join(cached, file)));
      continue;
    }
    for (const command of program.commands) {
      await copy(realpathSync(programs.path(command)), join(inImage, 'bin', command));
      files.push(programs.path(command));
    }
  }
  return files;
}

async function addNpm(root: string): Promise<void> {
  const npm = dirname(dirname(realpathSync(findOnPath('npm', env) ?? 'npm')));
  await copy(npm, join(root, 'usr/local/lib/npm'));
  await writeFile(join(root, 'usr/local/bin/npm'), '#!/bin/sh\nexec node /usr/local/lib/npm/bin/npm-cli.js "$@"\n', {
    mode: 0o755,
  });
  const cache = join(cacheDir(env), 'npm');
  await withScratch(cacheDir(env), async (cwd) => {
    for (const file of ['package.json', 'package-lock.json']) await copyFile(file, join(cwd, file));
    const quietly = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--prefer-offline'];
    await capture('npm', ['ci', '--cache', cache, '--prefix', cwd, ...quietly], { cwd });
  });
  await copy(cache, join(root, 'root/.npm'));
  // npm files what it caches under the registry's address.
  const registry = await capture('npm', ['config', 'get', 'registry'], {});
  await writeFile(join(root, 'root/.npmrc'), `offline=true\nupdate-notifier=false\nregistry=${registry}`);
}

/** Fills the folder `root` with the image's files. This is the one step that uses the network. */
export async function assembleBase(root: string): Promise<void> {
  await copy(process.execPath, join(root, 'usr/local/bin/node'));
  const [commands, programs] = [await essentialCommands(), await addPrograms(root)];
  await addNpm(root);
  const libraries = await librariesOf([process.execPath, ...nativeAddons(), ...commands, ...programs]);
  const machineFiles = [...commands, ...libraries.filter((path) => !path.startsWith(cacheDir(env)))];
  // Where /bin is a link, the packages list only /usr/bin.
  await capture('cp', ['--dereference', '--parents', ...new Set([...machineFiles, '/bin/sh']), root], {});
  await mkdir(join(root, 'etc'), { recursive: true });
  await mkdir(join(root, 'tmp'));
  await writeFile(join(root, 'etc/passwd'), 'root:x:0:0:root:/root:/bin/sh\n');
  await writeFile(join(root, 'etc/group'), 'root:x:0:\n');
}
