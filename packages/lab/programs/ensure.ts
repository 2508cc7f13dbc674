import { delimiter, join } from 'node:path';
import { messageOf, UserError } from '#process/errors';
import { Apt } from './apt.ts';
import { cacheDir, makeOnce, withScratch } from './cache.ts';
import { capture } from './capture.ts';
import { catalog, type ProgramName } from './catalog.ts';
import { cachedProgramDir, findOnPath, findProgram, hasProgram, searchPath } from './installed.ts';
import type { Program, Progress } from './program.ts';
import { exposeCommands } from './unpacked.ts';

export interface Programs {
  /** The absolute path of a command of one of the programs that were asked for, such as `ctr`. */
  path(command: string): string;
  /** The folder of the CNI plugins, if they were asked for. */
  readonly cniDir: string;
  /** What a child needs in its environment to find the commands by name. */
  readonly env: { readonly PATH: string };
}

type Wanted = readonly (ProgramName | Program)[];

const definitions = (wanted: Wanted): Program[] => wanted.map((one) => (typeof one === 'string' ? catalog[one] : one));

function cannotGet(program: Program, reason: string): UserError {
  const { name, version, source, folders, isStatic } = program;
  const build = `${isStatic ? 'a static ' : ''}${name}${version ? ` ${version.oldest}` : ''}`;
  const range = version && !version.before ? ' or newer' : '';
  const origin =
    source.kind === 'apt' ? `Debian's package is ${source.package}` : `conda-forge has ${source.packages.join(' ')}`;
  const place = folders ? `in ${folders[0]}` : 'on PATH';
  return new UserError(`cannot get ${name}: ${reason.trim()}\nPut ${build}${range} ${place} (${origin}).`);
}

async function download(program: Program, dir: string, apt: Apt, env: NodeJS.ProcessEnv): Promise<void> {
  const { source } = program;
  const installer = source.kind === 'apt' ? 'apt-get' : 'micromamba';
  if (!findOnPath(installer, env)) throw new Error(`it is not installed, and nor is ${installer}, which would get it`);
  if (source.kind === 'apt') {
    await apt.unpack(source, join(dir, 'root'));
    await exposeCommands(dir, program, source);
  } else {
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    await capture(installer, ['create', '--yes', '--quiet', '--prefix', dir, ...channel, ...source.packages], { env });
  }
}

async function obtain(program: Program, apt: Apt, env: NodeJS.ProcessEnv): Promise<void> {
  try {
    await makeOnce(cachedProgramDir(program, env), async (draft) => {
      await download(program, draft, apt, env);
      if (!(await hasProgram(join(draft, 'bin'), program, env))) throw new Error('the packaged one will not do');
    });
  } catch (error) {
    throw cannotGet(program, messageOf(error));
  }
}

/** The programs that `ensurePrograms` would have to download. */
export async function missingPrograms(wanted: Wanted, env: NodeJS.ProcessEnv = process.env): Promise<Program[]> {
  const programs = definitions(wanted);
  const folders = await Promise.all(programs.map((program) => findProgram(program, env)));
  return programs.filter((_, index) => folders[index] === undefined);
}

async function locate(programs: Program[], env: NodeJS.ProcessEnv): Promise<Programs> {
  const folderOf = new Map<string, string>();
  const cached: string[] = [];
  for (const program of programs) {
    const folder = await findProgram(program, env);
    if (!folder) throw cannotGet(program, `the copy in ${cachedProgramDir(program, env)} will not do`);
    for (const command of program.commands) folderOf.set(command, folder);
    if (!program.folders && !searchPath(env).includes(folder)) cached.push(folder);
  }
  const folder = (command: string): string => {
    const found = folderOf.get(command);
    if (found === undefined) throw new Error(`${command} is not among the programs that were asked for`);
    return found;
  };
  return {
    path: (command) => join(folder(command), command),
    get cniDir() {
      return folder('host-local');
    },
    env: { PATH: [...cached, ...searchPath(env)].join(delimiter) },
  };
}

/** Finds the programs, and downloads into the user's cache those that the machine lacks. It installs nothing. */
export async function ensurePrograms(
  wanted: Wanted,
  progress: Progress,
  env: NodeJS.ProcessEnv = process.env,
): Promise<Programs> {
  const missing = await missingPrograms(wanted, env);
  if (missing.length > 0) {
    progress(`Downloading ${missing.map(({ name }) => name).join(', ')} into ${cacheDir(env)} (only once)`);
    await withScratch(cacheDir(env), async (scratch) => {
      const apt = new Apt(scratch, env);
      // All must end before their scratch folder goes.
      const results = await Promise.allSettled(missing.map((program) => obtain(program, apt, env)));
      const failures = results.flatMap((result) => (result.status === 'rejected' ? [messageOf(result.reason)] : []));
      if (failures.length > 0) throw new UserError(failures.join('\n'));
    });
  }
  return locate(definitions(wanted), env);
}

/** kubectl 1.34 if it can be had, else the machine's own. A cluster runs without any, so this never fails. */
export async function bestKubectl(
  progress: Progress,
  env: NodeJS.ProcessEnv = process.env,
): Promise<string | undefined> {
  try {
    return (await ensurePrograms(['kubectl'], progress, env)).path('kubectl');
  } catch (error) {
    progress(messageOf(error));
    return findOnPath('kubectl', env);
  }
}
