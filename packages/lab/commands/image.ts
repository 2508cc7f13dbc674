import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { messageOf, UserError } from '#process/errors';
import { keepImage } from '../cluster/loaded-images.ts';
import { run } from '../host/run.ts';
import { ask } from '../supervisor/client.ts';
import { type CommandDefinition, examples, folderOf } from './command.ts';

const STANDARD_INPUT = '-';

async function saveFromDocker(name: string, file: string, env: NodeJS.ProcessEnv): Promise<void> {
  try {
    await run(['docker', 'save', '--output', file, '--', name], env);
  } catch (error) {
    throw new UserError(`there is no file ${name}, and Docker gave no image of that name: ${messageOf(error)}`);
  }
}

/** Copied as a stream, so that a pipe will do. */
async function copyArchive(source: string, file: string): Promise<void> {
  try {
    await pipeline(source === STANDARD_INPUT ? process.stdin : createReadStream(source), createWriteStream(file));
  } catch (error) {
    throw new UserError(`cannot read ${source}: ${messageOf(error)}`);
  }
}

export const image: CommandDefinition = (program, cli) => {
  const command = program.command('image').description('give the nodes images without a registry').command('load');
  command
    .description('put images on every node, present and future')
    .argument('<images...>', 'an OCI or Docker archive, - to read one, or the name of an image of the local Docker')
    .addHelpText('after', examples('pinnace image load app.tar', 'pinnace image load my-app:dev'))
    .action(async (sources: string[]) => {
      const folder = folderOf(command);
      const { runtime } = await ask(folder, 'status', {});
      if (runtime === 'simulated') return cli.print('Simulated nodes run any image without having it.');
      for (const source of sources) {
        const archive = await keepImage(folder, cli.clock.nowMs(), (file) =>
          source === STANDARD_INPUT || existsSync(source)
            ? copyArchive(source, file)
            : saveFromDocker(source, file, cli.env),
        );
        const nodes = await ask(folder, 'importImages', {}).catch(async (error: unknown) => {
          await rm(archive);
          throw new UserError(`cannot load ${source}: ${messageOf(error)}`);
        });
        const name = source === STANDARD_INPUT ? 'the archive' : source;
        cli.print(nodes.length > 0 ? `Loaded ${name} on ${nodes.join(', ')}` : `Kept ${name} for later nodes`);
      }
    });
};
