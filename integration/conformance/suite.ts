import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, open, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { UserError } from '#process/errors';
import type { Cluster } from '../support/cluster.ts';
import type { Batch } from './batches.ts';
import type { Options } from './options.ts';
import { chosenTests, type Report, type Verdict, verdictsOf } from './report.ts';

/** How long a process that has timed out may take to clean up and report. */
const CLEAN_UP_MS = 120_000;

/** The report is empty if the process died without writing one. */
async function runSuite({ suite, timeoutMs }: Options, args: string[], log: string, lab?: Cluster): Promise<Report> {
  const folder = await mkdtemp(join(tmpdir(), 'suite-'));
  const report = join(folder, 'report.json');
  const output = await open(log, 'a');
  try {
    const reporting = ['--ginkgo.no-color', '--ginkgo.silence-skips', `--ginkgo.json-report=${report}`];
    const child = spawn(suite, [...reporting, `--ginkgo.timeout=${timeoutMs}ms`, ...args], {
      cwd: folder,
      env: lab?.env,
      stdio: ['ignore', output.fd, output.fd],
      // Out of the terminal's reach: a test that hears Ctrl-C reports a failure, which --resume would keep.
      detached: true,
      timeout: timeoutMs + CLEAN_UP_MS,
      killSignal: 'SIGKILL',
    });
    await once(child, 'exit');
    return await readFile(report, 'utf8')
      .then((text) => JSON.parse(text) as Report)
      .catch(() => []);
  } finally {
    await output.close();
    await rm(folder, { recursive: true });
  }
}

export async function listTests(options: Options, log: string): Promise<string[]> {
  const names = chosenTests(await runSuite(options, ['--ginkgo.dry-run', '--ginkgo.focus=\\[Conformance\\]'], log));
  if (names.length === 0) throw new UserError(`${options.suite} lists no conformance test. Its output is in ${log}`);
  return names;
}

export async function runBatch(options: Options, lab: Cluster, batch: Batch, log: string): Promise<Verdict[]> {
  const args = [
    '--provider=skeleton',
    `--kubeconfig=${lab.kubeconfig}`,
    `--kubectl-path=${lab.kubectlPath}`,
    '--ginkgo.v',
    // In Go's patterns, all between \Q and \E is literal.
    ...batch.map((name) => `--ginkgo.focus=\\Q${name}\\E$`),
  ];
  return verdictsOf(await runSuite(options, args, log, lab), batch);
}
