import { UserError } from '#process/errors';
import type { ClusterFolder } from '../cluster/folder.ts';
import { clearNamespaceGround } from '../ground/namespaces/ground.ts';
import { ensurePrograms } from '../programs/ensure.ts';
import { ask, ignoreNotRunning, supervisorExit } from '../supervisor/client.ts';
import { type Cli, type CommandDefinition, folderOf } from './command.ts';
import { subjectOf, typedFor } from './up.ts';

export async function bringDown(folder: ClusterFolder, gracefully: boolean, cli: Cli): Promise<void> {
  await ask(folder, 'stop', { gracefully }).catch(ignoreNotRunning);
  await supervisorExit(folder, cli.env);
  // A supervisor clears up after itself, unless it was killed.
  if (!folder.read()?.cgroups) return;
  if (!cli.isRoot) throw new UserError("only root can remove this cluster's rules and cgroups. Use sudo");
  const { env } = await ensurePrograms(['ip', 'nft', 'iptables'], cli.progress, cli.env);
  await clearNamespaceGround(folder, env, cli.clock);
}

export const down: CommandDefinition = (program, cli) => {
  const command = program.command('down').description('stop the cluster and keep its data');
  command.action(async () => {
    const folder = folderOf(command);
    await bringDown(folder, true, cli);
    cli.print(`${subjectOf(folder)} is stopped. \`${typedFor(folder, cli, 'up')}\` starts it again.`);
  });
};

export const destroy: CommandDefinition = (program, cli) => {
  const command = program.command('destroy').description('stop the cluster and leave nothing behind');
  command.action(async () => {
    const folder = folderOf(command);
    if (!folder.read()) return cli.print(`There is no cluster in ${folder.path}.`);
    const subject = subjectOf(folder);
    await bringDown(folder, false, cli);
    await folder.remove();
    cli.print(`${subject} is gone.`);
  });
};
