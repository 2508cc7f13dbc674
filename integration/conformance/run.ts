// The part of `npm run conformance` that runs inside `scripts/isolated`.
import { appendFileSync } from 'node:fs';
import { UserError } from '#process/errors';
import { type Cluster, startCluster } from '../support/cluster.ts';
import { runScript } from '../support/script.ts';
import { type Batch, planBatches } from './batches.ts';
import { type Options, parseOptions, userFolder } from './options.ts';
import { Results } from './results.ts';
import { listTests, runBatch } from './suite.ts';
import { summarize } from './summary.ts';

async function runTests(options: Options, results: Results, names: string[]): Promise<void> {
  const { parallel, serial } = planBatches(names, options.parallel);
  let [started, ended] = [0, 0];

  async function work(lab: Cluster, queue: Batch[]): Promise<void> {
    for (let batch = queue.shift(); batch; batch = queue.shift()) {
      const log = results.log(`suite-${++started}`);
      for (const verdict of await runBatch(options, lab, batch, log)) {
        results.record(verdict, log);
        console.log(`${++ended}/${names.length} ${verdict.state} in ${verdict.seconds} s: ${verdict.name}`);
      }
    }
  }

  /** A lab with default settings runs `workers` batches at a time, and then helps with the serial ones. */
  async function runLab(name: string, workers: number): Promise<void> {
    const lab = await startCluster({ runtime: 'containerd', nodes: 'as configured' });
    try {
      await lab.pinnace('image', 'load', ...options.archives);
      console.log(`${name} is up in ${lab.dir}`);
      await Promise.all(Array.from({ length: workers }, () => work(lab, parallel)));
      await work(lab, serial);
    } finally {
      appendFileSync(results.log(name), lab.logs());
      await lab.destroy();
    }
  }

  const serialLabs = Math.min(options.serialLabs, serial.length);
  await Promise.all([
    ...(parallel.length > 0 || serialLabs === 0 ? [runLab('first-lab', options.parallel)] : []),
    ...Array.from({ length: serialLabs }, (_, index) => runLab(`serial-lab-${index + 1}`, 0)),
  ]);
}

await runScript(async (args) => {
  const options = parseOptions(args, userFolder());
  const results = new Results(options.results, options);
  const names = (await listTests(options, results.log('list'))).filter((name) => options.focus.test(name));
  if (names.length === 0) throw new UserError(`--focus: no conformance test matches ${options.focus}`);
  const open = names.filter((name) => !results.verdicts.has(name));
  if (open.length > 0) await runTests(options, results, open);
  const { text, allPassed } = summarize(names, results.verdicts);
  console.log(`\n${text}`);
  if (!allPassed) console.log(`\nEach failure's text is in ${results.failures}`);
  return allPassed ? 0 : 1;
});
