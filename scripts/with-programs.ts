// Gets every program that the tests run, then runs a command. Tests cannot get them: some have no network.
import { spawnSync } from 'node:child_process';
import { catalog } from '#lab/programs/catalog';
import { ensurePrograms } from '#lab/programs/ensure';
import { messageOf } from '#process/errors';
import { testPrograms } from '../integration/support/programs.ts';

const [command = 'true', ...args] = process.argv.slice(2);
try {
  await ensurePrograms(
    [
      ...Object.values(catalog),
      testPrograms.helm,
      testPrograms.registry,
      testPrograms.upstream,
      testPrograms.redis,
      testPrograms.chromium,
      testPrograms.systemd,
    ],
    console.log,
  );
  // The rest stay off PATH, so that a lab which fails to hand them to its children fails its tests.
  const { env } = await ensurePrograms(['ip'], console.log);
  process.exitCode = spawnSync(command, args, { stdio: 'inherit', env: { ...process.env, ...env } }).status ?? 1;
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
