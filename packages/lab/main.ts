import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, relative, resolve } from 'node:path';
import { Command } from 'commander';
import { systemClock } from '#process/clock';
import { hasCode, UserError } from '#process/errors';
import { SERVICE_NAMES } from './cluster/spec.ts';
import { sendRequests } from './commands/chaos-run.ts';
import { chaos } from './commands/chaos.ts';
import type { Cli, CommandDefinition } from './commands/command.ts';
import { completion } from './commands/completion.ts';
import { dashboard } from './commands/dashboard.ts';
import { demo } from './commands/demo.ts';
import { doctor } from './commands/doctor.ts';
import { destroy, down } from './commands/down.ts';
import { image } from './commands/image.ts';
import { init, join, leave } from './commands/machines.ts';
import { node } from './commands/node.ts';
import { snapshot } from './commands/snapshot.ts';
import { status } from './commands/status.ts';
import { supervise } from './commands/supervise.ts';
import { timeline, why } from './commands/timeline.ts';
import { token } from './commands/token.ts';
import { up } from './commands/up.ts';
import { container } from './compose/command.ts';
import { shellWord } from './host/shell.ts';
import { searchPath } from './programs/installed.ts';

const commands: CommandDefinition[] = [
  up,
  demo,
  down,
  destroy,
  status,
  doctor,
  node,
  image,
  chaos,
  timeline,
  why,
  dashboard,
  init,
  join,
  leave,
  token,
  completion,
  snapshot,
  supervise,
  sendRequests,
  container,
];

async function interruptible<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const interrupted = new AbortController();
  const interrupt = (): void => interrupted.abort(new UserError('interrupted'));
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'];
  for (const name of signals) process.on(name, interrupt);
  try {
    return await work(interrupted.signal);
  } finally {
    for (const name of signals) process.off(name, interrupt);
  }
}

function typedAs(script: string): string {
  if (searchPath(process.env).includes(dirname(script))) return 'pinnace';
  const nearby = relative(process.cwd(), script);
  return shellWord(nearby.startsWith('..') ? script : nearby.includes('/') ? nearby : `./${nearby}`);
}

const cli: Cli = {
  env: process.env,
  clock: systemClock,
  nodePath: process.execPath,
  bundleFolder: __dirname,
  self: [process.execPath, __filename],
  typedAs: typedAs(process.argv[1] ?? 'pinnace'),
  defaultFolder: resolve(process.env.XDG_STATE_HOME || resolve(homedir(), '.local/state'), 'pinnace/default'),
  isRoot: process.getuid?.() === 0,
  print: (line) => console.log(line),
  progress: (line) => console.error(line),
  interruptible,
  setExitCode: (code) => void (process.exitCode = code),
};

const { version } = JSON.parse(readFileSync(resolve(__dirname, '../../package.json'), 'utf8')) as { version: string };

const program = new Command('pinnace')
  .description('A Kubernetes cluster for labs, chaos tests and demos')
  .version(version)
  .option('--dir <folder>', "the cluster's state", cli.defaultFolder)
  .configureHelp({ showGlobalOptions: true })
  .showSuggestionAfterError()
  .addHelpText('after', `\nThe services also run alone: pinnace ${SERVICE_NAMES.join('|')} --help`);
for (const define of commands) define(program, cli);

// As in `pinnace timeline | head`.
process.stdout.on('error', (error) => process.exit(hasCode(error, 'EPIPE') ? 0 : 1));
program.parseAsync().catch((error: unknown) => {
  console.error('pinnace:', error instanceof UserError ? error.message : error);
  process.exit(1);
});
