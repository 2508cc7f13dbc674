import { UserError } from '#process/errors';
import { ask } from '../supervisor/client.ts';
import { type CommandDefinition, examples, folderOf, wholeNumber } from './command.ts';
import { hasJoined } from './up.ts';

const MAX_PORT = 65_535;

export const dashboard: CommandDefinition = (program, cli) => {
  const command = program
    .command('dashboard')
    .description('start the live page on which to watch and break the cluster, and print its link')
    .option(
      '--port <port>',
      'where to publish it on 127.0.0.1 (default: where it is, or any free port)',
      wholeNumber(MAX_PORT),
    )
    .addHelpText('after', examples('xdg-open "$(pinnace dashboard)"', 'pinnace dashboard --port 8001'));
  command.action(async ({ port }: { port?: number }) => {
    const folder = folderOf(command);
    if (hasJoined(folder)) throw new UserError('the dashboard runs on the machine where `init` was run');
    cli.print(await ask(folder, 'dashboard', { port }));
  });
};
