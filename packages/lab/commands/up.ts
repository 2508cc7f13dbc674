import { isDeepStrictEqual } from 'node:util';
import { UserError } from '#process/errors';
import type { ClusterFolder } from '../cluster/folder.ts';
import { grantWishes, type Wishes } from '../cluster/wishes.ts';
import { requireMachine } from '../ground/checks.ts';
import { shellWord } from '../host/shell.ts';
import { ask, BusyError, ignoreNotRunning, launchSupervisor } from '../supervisor/client.ts';
import type { Status } from '../supervisor/protocol.ts';
import { type Cli, type CommandDefinition, examples, folderOf } from './command.ts';
import { addUpOptions, wishesOf } from './up-options.ts';

/** Creates the cluster or restarts it. If that fails, a new cluster leaves nothing, and an old one is as it was. */
export async function bringUp(folder: ClusterFolder, wishes: Wishes, cli: Cli): Promise<Status> {
  const stored = folder.read()?.spec;
  const spec = grantWishes(stored, wishes);
  const running = stored && (await ask(folder, 'status', {}).catch(ignoreNotRunning));
  if (running) {
    if (isDeepStrictEqual(spec, stored)) return running;
    throw new UserError('the cluster is running with other settings. Run `pinnace down` first');
  }
  requireMachine({ ...cli, runtime: spec.runtime, folder: folder.path }, spec.nodes.length > 0);

  if (!stored) folder.create(spec);
  try {
    await cli.interruptible((signal) => launchSupervisor({ ...cli, folder, spec, signal }));
  } catch (error) {
    // A record of cgroups means that the clean-up did not finish, and `destroy` will need it.
    if (!stored && !(error instanceof BusyError) && !folder.read()?.cgroups) await folder.remove();
    throw error;
  }
  return ask(folder, 'status', {});
}

/** How to run `pinnace` on this cluster, for the commands that are suggested. */
export function typedFor(folder: ClusterFolder, cli: Cli, command: string): string {
  return `${cli.typedAs} ${command}${folder.path === cli.defaultFolder ? '' : ` --dir ${shellWord(folder.path)}`}`;
}

/** Commands to type. `sudo` gives the user's own shell back, from which root's cluster can be neither found nor read. */
export function suggest(
  lead: string,
  folder: ClusterFolder,
  cli: Pick<Cli, 'isRoot' | 'env'>,
  commands: string[] = [],
): string {
  const where = cli.isRoot && cli.env.SUDO_USER ? ', in a root shell (`sudo -s`)' : '';
  const lines = [`export KUBECONFIG=${shellWord(folder.kubeconfig)}`, ...commands];
  return `${lead}${where}:\n\n${lines.map((line) => `  ${line}\n`).join('')}`;
}

export const hasJoined = (folder: ClusterFolder): boolean => Boolean(folder.read()?.spec.machine?.server);

/** What `down` and `destroy` act on. On a machine that has joined, the rest of the cluster goes on. */
export const subjectOf = (folder: ClusterFolder): string => (hasJoined(folder) ? "This machine's node" : 'The cluster');

export function summary({ hosts, runtime, apiUrl }: Status): string {
  const count = hosts.flatMap(({ nodes }) => nodes).length;
  return `The cluster is up at ${apiUrl}, with ${count} ${runtime === 'simulated' ? 'simulated ' : ''}node${count === 1 ? '' : 's'}.`;
}

export const up: CommandDefinition = (program, cli) => {
  const command = program.command('up').description('create the cluster, or restart a stopped one');
  addUpOptions(command)
    .addHelpText(
      'after',
      examples(
        'pinnace up --nodes 5 --control-planes 3',
        'pinnace up --runtime simulated --nodes 1000 --dir /tmp/big --port 0',
        'pinnace up --apiserver-arg=--log-level=debug',
      ),
    )
    .action(async () => {
      const folder = folderOf(command);
      const status = await bringUp(folder, await wishesOf(command), cli);
      if (hasJoined(folder)) return cli.print(`This machine is a node of ${status.apiUrl} again.`);
      const steps = ['kubectl get nodes', typedFor(folder, cli, 'status')];
      cli.print(`${summary(status)} ${suggest('Next', folder, cli, steps)}`);
    });
};
