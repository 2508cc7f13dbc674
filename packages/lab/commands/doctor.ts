import { checkMachine, type Finding } from '../ground/checks.ts';
import { ensureImages } from '../images/builtin.ts';
import { catalog, type ProgramName } from '../programs/catalog.ts';
import { bestKubectl, ensurePrograms, missingPrograms } from '../programs/ensure.ts';
import type { Runtime } from '../cluster/spec.ts';
import { programsFor } from '../supervisor/open-lab.ts';
import { Option } from 'commander';
import { type Cli, type CommandDefinition, folderOf } from './command.ts';

async function checkPrograms(names: ProgramName[], cli: Cli): Promise<Finding[]> {
  const missing = await missingPrograms(names, cli.env);
  return names.map((name) => ({
    subject: name,
    fix: missing.includes(catalog[name])
      ? `missing or too old. \`${cli.typedAs} doctor --install\` gets it`
      : undefined,
  }));
}

export const doctor: CommandDefinition = (program, cli) => {
  const command = program
    .command('doctor')
    .description('check this machine, and name each fix')
    .option('--install', "get the missing programs into the user's cache", false)
    .addOption(
      new Option('--runtime <name>', 'what to check for').choices(['containerd', 'simulated']).default('containerd'),
    );

  command.action(async ({ install, runtime }: { install: boolean; runtime: Runtime }) => {
    const isReal = runtime === 'containerd';
    const programs = programsFor(runtime);
    if (install) {
      await ensurePrograms(programs, cli.progress, cli.env);
      if (isReal) await ensureImages(cli.progress, cli.env);
      await bestKubectl(cli.progress, cli.env);
    }
    const findings = [
      ...(await checkMachine({ runtime, folder: folderOf(command).path, isRoot: cli.isRoot, env: cli.env })),
      ...(await checkPrograms(isReal ? [...programs, 'busybox', 'catatonit'] : programs, cli)),
    ];
    for (const { subject, fix } of findings) cli.print(fix ? `FIX  ${subject}: ${fix}` : `ok   ${subject}`);
    const isSound = findings.every(({ fix }) => fix === undefined);
    cli.print(isSound ? `\nThis machine can run \`${cli.typedAs} up${isReal ? '' : ' --runtime simulated'}\`.` : '');
    cli.setExitCode(isSound ? 0 : 1);
  });
};
