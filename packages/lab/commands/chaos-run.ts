import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, delimiter, dirname, extname, join } from 'node:path';
import type { Command } from 'commander';
import { messageOf, UserError } from '#process/errors';
import { bestKubectl } from '../programs/ensure.ts';
import type { Order } from '../scenario/traffic.ts';
import { ask } from '../supervisor/client.ts';
import { type Cli, type CommandDefinition, examples, folderOf, wholeNumber } from './command.ts';

/** Short, as a request to a host that has died gets no answer, and the next may reach a live one. */
const API_LIMIT_MS = 2000;

async function runScenario(command: Command, file: string, cli: Cli): Promise<void> {
  const [{ readScenario, withPatience }, { Run }, { htmlReport, junitReport }, { openAdminApi }] = await Promise.all([
    import('../scenario/read-scenario.ts'),
    import('../scenario/run.ts'),
    import('../scenario/reports.ts'),
    import('../scenario/open-api.ts'),
  ]);
  const folder = folderOf(command);
  const options = command.opts<{ seed?: number; report?: string; patience: number }>();
  const status = await ask(folder, 'status', {});
  const hosts = status.hosts.map(({ name }) => ({
    name,
    processes: status.processes.filter(({ host }) => host === name).map((process) => process.name),
  }));
  const stage = { ...folder.require().spec, hosts };
  const scenario = withPatience(readScenario(file, stage, options.seed), Math.max(1, options.patience));
  if (status.faults.length > 0) {
    throw new UserError(`faults are in force (${status.faults.join(', ')}). Run \`pinnace chaos heal\` first`);
  }
  const reportFolder = options.report ?? join(folder.reports, basename(file, extname(file)));
  try {
    mkdirSync(reportFolder, { recursive: true });
  } catch (error) {
    throw new UserError(`cannot make the report's folder: ${messageOf(error)}`);
  }

  const hasCommands = scenario.steps.some(({ kind }) => kind === 'run');
  const kubectl = hasCommands ? await bestKubectl(cli.progress, cli.env) : undefined;
  const PATH = [...(kubectl ? [dirname(kubectl)] : []), cli.env.PATH].join(delimiter);
  const env = { ...cli.env, PATH, KUBECONFIG: folder.kubeconfig };
  const api = openAdminApi(folder, API_LIMIT_MS);
  const report = await cli.interruptible((signal) =>
    new Run(scenario, status, { ...cli, folder, api, env, signal }).perform(),
  );

  writeFileSync(join(reportFolder, 'report.json'), `${JSON.stringify(report)}\n`);
  writeFileSync(join(reportFolder, 'junit.xml'), junitReport(report));
  writeFileSync(join(reportFolder, 'report.html'), htmlReport(report));
  cli.print(`${report.name}: ${report.passed ? 'passed' : 'FAILED'}. See ${join(reportFolder, 'report.html')}`);
  cli.setExitCode(report.passed ? 0 : 1);
}

export const chaosRun: CommandDefinition = (chaos, cli) => {
  const command = chaos
    .command('run <file>')
    .description('run a scenario with checks, then heal. The exit code is the verdict')
    .option('--seed <number>', "for the random steps, in place of the file's", wholeNumber(Number.MAX_SAFE_INTEGER))
    .option('--patience <factor>', 'multiply every time limit, for a slow machine', wholeNumber(1000), 1)
    .option('--report <folder>', "for report.html, report.json and junit.xml (default: in the cluster's folder)")
    .addHelpText('after', examples('pinnace chaos run examples/scenarios/node-loss.yaml'));
  command.action((file: string) => runScenario(command, file, cli));
};

/** A scenario runs this on a node. It prints a line for each request, until its standard input ends. */
export const sendRequests: CommandDefinition = (program, cli) => {
  program.command('send-requests <order>', { hidden: true }).action(async (text: string) => {
    const { sendRequests } = await import('../scenario/requests.ts');
    const order = JSON.parse(text) as Order;
    const ended = new AbortController();
    process.stdin.resume().once('end', () => ended.abort());
    const onResult = (result: object): void => cli.print(JSON.stringify(result));
    await sendRequests({ ...order, address: () => order.address, onResult }, cli.clock, ended.signal);
  });
};
