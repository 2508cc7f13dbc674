import { Command, Option } from 'commander';
import { expect, test } from 'vitest';
import { nextWords } from './completion.ts';

const program = new Command('pinnace').option('--dir <folder>').helpCommand(false);
program.command('up').addOption(new Option('--runtime <name>').choices(['containerd', 'simulated']));
program.command('chaos').command('kill <target>');
program.command('supervise', { hidden: true });

test.each([
  ['commands that are not hidden', [], ['up', 'chaos', '--dir', '--help']],
  ["a command's own flags and the global ones", ['up'], ['--runtime', '--help', '--dir']],
  ["a flag's choices", ['up', '--runtime'], ['containerd', 'simulated']],
  ['nothing where a file goes', ['up', '--dir'], []],
  ["the cluster's hosts for a target", ['--dir', 'x', 'chaos', 'kill'], ['node-1', '--help', '--dir']],
])('completion offers %s', (_, typed, offered) => {
  expect(nextWords(program, typed, () => ['node-1'])).toEqual(offered);
});
