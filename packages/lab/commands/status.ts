import type { ClusterFolder } from '../cluster/folder.ts';
import { ask, ignoreNotRunning } from '../supervisor/client.ts';
import type { Status } from '../supervisor/protocol.ts';
import { stoppedStatus } from '../supervisor/status.ts';
import { type CommandDefinition, folderOf, outputOption, table } from './command.ts';
import { hasJoined, subjectOf, summary } from './up.ts';

function describe(folder: ClusterFolder, status: Status): string {
  if (status.state === 'stopped') return `${subjectOf(folder)} is stopped.`;
  const rows = status.hosts.flatMap(({ name: host, address, state }) => {
    const own = status.processes.filter((process) => process.host === host);
    if (own.length === 0) return [[host, address ?? '-', '-', '-', state]];
    return own.map(({ name, pid, state }) => [host, address ?? '-', name, String(pid ?? '-'), state]);
  });
  const faults = status.faults.map((fault) => `\n  ${fault}`).join('');
  return [
    hasJoined(folder) ? `This machine is a node of ${status.apiUrl}.` : summary(status),
    table([['HOST', 'ADDRESS', 'PROCESS', 'PID', 'STATE'], ...rows]),
    faults ? `Faults in force:${faults}` : 'No faults are in force.',
  ].join('\n\n');
}

export const status: CommandDefinition = (program, cli) => {
  const command = program.command('status').description('list the hosts, their processes and the faults in force');
  command.addOption(outputOption()).action(async ({ output }: { output: string }) => {
    const folder = folderOf(command);
    const found = (await ask(folder, 'status', {}).catch(ignoreNotRunning)) ?? stoppedStatus(folder);
    cli.print(output === 'json' ? JSON.stringify(found, undefined, 2) : describe(folder, found));
  });
};
