// `npm run conformance`: gets the programs while there is a network, then runs the suite where there is none.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { catalog } from '#lab/programs/catalog';
import { ensurePrograms } from '#lab/programs/ensure';
import { UserError } from '#process/errors';
import { PINNACE } from '../support/cluster.ts';
import { runScript } from '../support/script.ts';
import { parseOptions, usage, userFolder } from './options.ts';

/** Gives the exit code. An interrupt ends the command, and this process stays to clean up. */
async function runIsolated(command: string[], env: NodeJS.ProcessEnv): Promise<number> {
  const child = spawn('scripts/isolated', command, { stdio: 'inherit', env });
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => child.kill('SIGKILL'));
  await once(child, 'exit');
  return child.exitCode ?? 1;
}

await runScript(async (args) => {
  if (args.includes('--help')) {
    console.log(usage);
    return 0;
  }
  parseOptions(args, userFolder());
  if (process.getuid?.() !== 0) throw new UserError('the suite needs real containers, and those need root');
  const { env } = await ensurePrograms(Object.values(catalog), console.error);
  const scratch = mkdtempSync(join(tmpdir(), 'pinnace-suite-'));
  try {
    const inside = ['tsx', 'integration/conformance/run.ts', ...args];
    return await runIsolated(inside, { ...process.env, ...env, TMPDIR: scratch });
  } finally {
    // An interrupted run leaves its labs' folders and cgroups.
    const labs = readdirSync(scratch).filter((name) => existsSync(join(scratch, name, 'cluster.json')));
    for (const lab of labs)
      await runIsolated([PINNACE, '--dir', join(scratch, lab), 'destroy'], { ...process.env, ...env });
    rmSync(scratch, { recursive: true, force: true });
  }
});
