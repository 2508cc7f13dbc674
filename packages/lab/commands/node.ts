import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { ask } from '../supervisor/client.ts';
import { type CommandDefinition, examples, folderOf } from './command.ts';

export const node: CommandDefinition = (program, cli) => {
  const family = program.command('node').description('add and remove nodes, or run a command on one');

  family
    .command('exec <host> <command...>')
    .description("run a command in a host's namespaces")
    .addHelpText('after', examples('pinnace node exec node-1 -- ctr -n k8s.io images list'))
    .action(async (host: string, words: string[]) => {
      const { command, path } = await ask(folderOf(family), 'enter', { host, command: words });
      const [program = '', ...args] = command;
      const child = spawn(program, args, { env: { ...cli.env, PATH: path }, stdio: 'inherit' });
      await once(child, 'exit');
      cli.setExitCode(child.exitCode ?? 1);
    });
};
