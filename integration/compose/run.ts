// `npm run test:compose`: the compose tests, on the machine's Docker engine or, where none runs, on a private one.
import { spawnSync } from 'node:child_process';
import { mkdir, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { withScratch } from '#lab/programs/cache';
import { ensurePrograms } from '#lab/programs/ensure';
import { messageOf, UserError } from '#process/errors';
import { testPrograms } from '../support/programs.ts';
import { runInSandbox } from '../support/sandbox.ts';
import { assembleBase } from './base-image.ts';

const vitest = ['vitest', 'run', '--project', 'compose', ...process.argv.slice(2)];
const { docker, compose, dockerd } = testPrograms;

function onMachinesEngine(): number {
  const [command = '', ...args] = vitest;
  return spawnSync(command, args, { stdio: 'inherit' }).status ?? 1;
}

async function onPrivateEngine(dir: string): Promise<number> {
  if (process.getuid?.() !== 0) {
    throw new UserError(
      'no Docker engine with compose answers, and starting one needs root. Start Docker, or use sudo',
    );
  }
  const wanted = ['containerd', 'runc', 'iptables', 'ip', 'catatonit', docker, compose, dockerd] as const;
  const programs = await ensurePrograms(wanted, console.log);
  console.log('No Docker engine runs here. Making a base image and starting a private engine');
  await assembleBase(join(dir, 'base'));
  await mkdir(join(dir, 'client/cli-plugins'), { recursive: true });
  await symlink(programs.path('docker-compose'), join(dir, 'client/cli-plugins/docker-compose'));
  await mkdir(join(dir, 'bin'));
  await symlink(programs.path('catatonit'), join(dir, 'bin/docker-init'));

  const env = { ...process.env, PATH: `${join(dir, 'bin')}:${programs.env.PATH}`, DOCKER_CONFIG: join(dir, 'client') };
  return runInSandbox(['tsx', 'integration/compose/engine.ts', dir, ...vitest], env);
}

try {
  await ensurePrograms(['kubectl'], console.log);
  const engineAnswers = spawnSync('docker', ['compose', 'ls']).status === 0;
  process.exitCode = engineAnswers ? onMachinesEngine() : await withScratch(tmpdir(), onPrivateEngine);
} catch (error) {
  console.error(error instanceof UserError ? messageOf(error) : error);
  process.exitCode = 1;
}
