import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { file } from '#lab/images/archive';
import { cacheImage } from '#lab/images/builtin';
import { ensurePrograms } from '#lab/programs/ensure';
import { succeed } from '../../support/cluster.ts';
import { testPrograms } from '../../support/programs.ts';

/** Stands in for the registry's `redis:7`: the distribution's server and its libraries. Gives the archive's path. */
export async function buildRedisImage(): Promise<string> {
  const command = (await ensurePrograms([testPrograms.redis], console.error)).path('redis-check-rdb');
  // A package that was unpacked into the cache has a launcher, with the program and its libraries beside it.
  const unpacked = join(dirname(command), '../root/usr');
  const isUnpacked = existsSync(unpacked);
  const program = isUnpacked ? join(unpacked, 'bin', basename(command)) : command;
  const folders = isUnpacked ? readdirSync(join(unpacked, 'lib')).map((name) => join(unpacked, 'lib', name)) : [];
  const needs = await succeed('ldd', [program], { env: { ...process.env, LD_LIBRARY_PATH: folders.join(':') } });
  const libraries = [...needs.matchAll(/(=> )?(\/\S+) \(/g)].map(([, isLookedUp, path = '']) =>
    file(isLookedUp ? `libraries/${basename(path)}` : path.slice(1), readFileSync(path), 0o755),
  );
  return cacheImage({
    name: 'docker.io/library/redis:7',
    entries: [file('bin/redis-server', readFileSync(program), 0o755), ...libraries],
    config: { Cmd: ['redis-server'], Env: ['PATH=/bin', 'LD_LIBRARY_PATH=/libraries'] },
  });
}
