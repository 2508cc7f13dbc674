import { lookup } from 'node:dns/promises';
import { mkdirSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { type Cli, type CommandDefinition, wholeNumber } from '../commands/command.ts';
import { shellWord } from '../host/shell.ts';
import { ensureImages } from '../images/builtin.ts';
import { processCommands } from '../plan/commands.ts';
import type { Site } from '../plan/site.ts';
import { cacheDir } from '../programs/cache.ts';
import { ensurePrograms } from '../programs/ensure.ts';
import { handOutKeys, type KeyPlaces } from './keys.ts';
import type { LabPorts } from './lab.ts';
import { IMAGE_PROGRAMS } from './programs.ts';
import { composeSite } from './site.ts';

const MAX_PORT = 65_535;
const NO_ADDRESS = '127.0.0.1';

/** Gets the programs, and gathers their commands in the one folder that the image has on its PATH. */
async function install({ env, progress }: Cli): Promise<void> {
  const programs = await ensurePrograms(IMAGE_PROGRAMS, progress, env);
  await ensureImages(progress, env);
  const folder = join(cacheDir(env), 'bin');
  mkdirSync(folder);
  for (const command of IMAGE_PROGRAMS.flatMap(({ name, commands }) => (name === 'cni-plugins' ? [] : commands))) {
    // Not a link: some commands find their libraries by the path that they were called at.
    writeFileSync(join(folder, command), `#!/bin/sh\nexec ${shellWord(programs.path(command))} "$@"\n`, {
      mode: 0o755,
    });
  }
}

async function siteAt(address: string, { env, progress, nodePath, bundleFolder }: Cli, worker?: string): Promise<Site> {
  const { cniDir } = await ensurePrograms(['cni-plugins'], progress, env);
  return composeSite(address, { commands: processCommands(nodePath, bundleFolder), cniFolder: cniDir }, worker);
}

/** Runs a container's main work. The process ends with it, whatever connections are still open. */
async function untilStopped(cli: Cli, work: (ownAddress: string, signal: AbortSignal) => Promise<void>): Promise<void> {
  const { address } = await lookup(hostname(), 4);
  await cli.interruptible((signal) => work(address, signal));
  process.exit();
}

/** What the Dockerfile and docker-compose.yml run. Users have no need of it, so `--help` leaves it out. */
export const container: CommandDefinition = (program, cli) => {
  const family = program.command('container', { hidden: true });
  family.command('install').action(() => install(cli));
  family
    .command('keys')
    .requiredOption('--keyring <folder>')
    .requiredOption('--volumes <folder>')
    .requiredOption('--user-folder <folder>')
    .requiredOption('--api-port <port>', '', wholeNumber(MAX_PORT))
    .action(async (places: KeyPlaces) => handOutKeys(await siteAt(NO_ADDRESS, cli), places, cli.clock.nowMs()));
  family.command('host').action(() =>
    untilStopped(cli, async (address, signal) => {
      const { runHost } = await import('./host.ts');
      await runHost(hostname(), await siteAt(address, cli), cli, signal);
    }),
  );
  family.command('worker').action(() =>
    untilStopped(cli, async (address, signal) => {
      const [{ runHost }, { joinAsWorker, workerName }] = await Promise.all([
        import('./host.ts'),
        import('./workers.ts'),
      ]);
      const name = await workerName(address);
      await joinAsWorker(name, cli, signal);
      await runHost(name, await siteAt(address, cli, name), cli, signal);
    }),
  );
  family
    .command('lab')
    .requiredOption('--app-port <port>', '', wholeNumber(MAX_PORT))
    .requiredOption('--dashboard-port <port>', '', wholeNumber(MAX_PORT))
    .action((ports: LabPorts) =>
      untilStopped(cli, async (address, signal) => {
        const { runLab } = await import('./lab.ts');
        await runLab(await siteAt(address, cli), ports, cli, signal);
      }),
    );
};
