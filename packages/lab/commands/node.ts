import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { InvalidArgumentError } from 'commander';
import { describeNode, nextNodeName, type NodeWishes } from '../cluster/nodes.ts';
import { ask } from '../supervisor/client.ts';
import { type CommandDefinition, examples, folderOf } from './command.ts';

type Labels = NonNullable<NodeWishes['labels']>;

function collectLabels(text: string, earlier: Labels = []): Labels {
  const pairs = text.split(',').map((pair) => {
    const [key = '', value] = pair.split(/=(.*)/s);
    if (value === undefined) throw new InvalidArgumentError('Write it as KEY=VALUE.');
    return [key, value] as const;
  });
  return [...earlier, ...pairs];
}

export const node: CommandDefinition = (program, cli) => {
  const family = program.command('node').description('add and remove nodes, or run a command on one');

  family
    .command('add [name]')
    .description('add a node, and return once it is Ready')
    .option('--cpu <quantity>', 'its cores (default: 2)')
    .option('--memory <quantity>', 'its memory (default: 4Gi)')
    .option('--zone <name>', 'its topology.kubernetes.io/zone')
    .option('--label <key=value>', 'a label (repeatable)', collectLabels)
    .addHelpText('after', examples('pinnace node add', 'pinnace node add big --cpu 8 --memory 16Gi --zone b'))
    .action(async (given: string | undefined, { label, ...wishes }: NodeWishes & { label?: Labels }) => {
      const folder = folderOf(family);
      const name = given ?? nextNodeName(folder.require().spec.nodes.map((other) => other.name));
      await ask(folder, 'addNode', describeNode(name, { ...wishes, labels: label }));
      cli.print(`${name} is Ready`);
    });

  family
    .command('remove <name>')
    .description('power a node off and delete it, with its data')
    .action(async (name: string) => {
      await ask(folderOf(family), 'removeNode', { name });
      cli.print(`${name} is gone`);
    });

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
