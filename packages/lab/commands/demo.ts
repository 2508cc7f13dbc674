import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '#process/errors';
import type { ClusterFolder } from '../cluster/folder.ts';
import { shellWord } from '../host/shell.ts';
import { bestKubectl } from '../programs/ensure.ts';
import { findOnPath } from '../programs/installed.ts';
import { ask } from '../supervisor/client.ts';
import type { Status } from '../supervisor/protocol.ts';
import { type Cli, type CommandDefinition, examples, folderOf } from './command.ts';
import { addUpOptions, wishesOf } from './up-options.ts';
import { bringUp, hasJoined, suggest, summary, typedFor } from './up.ts';

const APP = 'hello';
const APP_NODE_PORT = 30_080;
const APP_READY_LIMIT_MS = 60_000;

async function deployApp(folder: ClusterFolder, { bundleFolder, clock }: Cli): Promise<void> {
  const [{ Workloads }, { openAdminApi }] = await Promise.all([
    import('../scenario/workloads.ts'),
    import('../scenario/open-api.ts'),
  ]);
  const file = join(bundleFolder, '../../examples/hello.yaml');
  const workloads = new Workloads(openAdminApi(folder), clock);
  await workloads.apply([{ file, text: readFileSync(file, 'utf8') }]);
  const shortfalls = await workloads.awaitReady(clock.monotonicMs() + APP_READY_LIMIT_MS, new AbortController().signal);
  if (shortfalls.length > 0) throw new UserError(`${shortfalls.join(', ')}. \`kubectl describe pods\` says why`);
}

function nextSteps(folder: ClusterFolder, status: Status, kubectl: string | undefined, cli: Cli): string[] {
  const nodes = status.hosts.filter((host) => host.nodes.length > 0);
  const [first, second] = nodes;
  const typed = (command: string): string => typedFor(folder, cli, command);
  const isOnPath = kubectl === undefined || kubectl === findOnPath('kubectl', cli.env);
  const timeline = folder.require().spec.without.includes('nats') ? [] : ['timeline'];
  return [
    ...(isOnPath ? [] : [`export PATH=${shellWord(join(kubectl, '..'))}:$PATH`]),
    'kubectl get pods -o wide',
    ...(status.runtime === 'simulated' ? [] : [`curl http://${first?.address}:${APP_NODE_PORT}`]),
    ...(second ? [`chaos kill ${second.name}`, ...timeline, `chaos start ${second.name}`].map(typed) : []),
    typed('destroy'),
  ];
}

export const demo: CommandDefinition = (program, cli) => {
  const command = program.command('demo').description('`up`, and then a sample app');
  command.addHelpText('after', examples('sudo pinnace demo', 'pinnace demo --runtime simulated'));
  addUpOptions(command).action(async () => {
    const folder = folderOf(command);
    const wishes = await wishesOf(command);
    if (wishes.nodes === 0) throw new UserError('the sample app needs a node to run on');
    if (hasJoined(folder)) throw new UserError('the sample app is started on the machine where `init` was run');
    const status = await bringUp(folder, wishes, cli);
    cli.progress(`Starting the sample app, ${APP}`);
    const [kubectl, link] = await Promise.all([
      bestKubectl(cli.progress, cli.env),
      ask(folder, 'dashboard', {}),
      deployApp(folder, cli),
    ]);
    const steps = suggest('Next', folder, cli, nextSteps(folder, status, kubectl, cli));
    cli.print(`${summary(status)} It runs the app ${APP}. Watch it, and break it, at\n\n  ${link}\n\n${steps}`);
  });
};
