import { InvalidArgumentError } from 'commander';
import { ask } from '../supervisor/client.ts';
import { DEFAULT_LOSS_PERCENT, parsePercent } from '../supervisor/link-faults.ts';
import type { Fault } from '../supervisor/protocol.ts';
import { chaosRun } from './chaos-run.ts';
import { type CommandDefinition, examples, folderOf } from './command.ts';

const PLAIN_ACTIONS = [
  ['kill', 'cut the power of a host, or kill a process. It stays dead until `start`'],
  ['start', 'start what was killed'],
  ['pause', 'freeze a host or a process'],
  ['resume', 'let what was frozen go on'],
] as const;

function percentage(text: string): number {
  const percent = parsePercent(text);
  if (percent === undefined) throw new InvalidArgumentError('Give a percentage from 0 to 100.');
  return percent;
}

export const chaos: CommandDefinition = (program, cli) => {
  const family = program
    .command('chaos')
    .description('break the cluster, and mend it. A target is a host or HOST/PROCESS')
    .addHelpText(
      'after',
      examples(
        'pinnace chaos kill node-2',
        'pinnace chaos pause control-1/etcd',
        'pinnace chaos partition node-1 control-1 --one-way',
        'pinnace chaos loss node-3 25',
        'pinnace chaos heal',
      ),
    );
  const inject = async (fault: Fault): Promise<void> => cli.print(await ask(folderOf(family), 'chaos', fault));

  for (const [action, description] of PLAIN_ACTIONS) {
    family
      .command(`${action} <target>`)
      .description(description)
      .action((target: string) => inject({ action, target }));
  }
  family
    .command('partition <host> [peers...]')
    .description('cut a host off from the peers, or from everything')
    .option('--one-way', 'drop only the packets that the host sends', false)
    .action((target: string, peers: string[], { oneWay }: { oneWay: boolean }) =>
      inject({ action: 'partition', target, peers, oneWay }),
    );
  family
    .command('loss <host>')
    .description("drop a share of a host's packets, in each direction")
    .argument('[percent]', 'the share', percentage, DEFAULT_LOSS_PERCENT)
    .action((target: string, percent: number) => inject({ action: 'loss', target, percent }));
  family
    .command('heal [target]')
    .description('undo the faults of a target, or all of them')
    .action((target: string | undefined) => inject({ action: 'heal', target }));
  chaosRun(family, cli);
};
