// npm run soak -- [--seed N] [--faults N]
import { parseArgs } from 'node:util';
import { startCluster } from '../support/cluster.ts';
import { check } from './checkers.ts';
import { recordHistory } from './run.ts';

const SHOWN_VIOLATIONS = 5;

const { values } = parseArgs({
  options: { seed: { type: 'string', default: '1' }, faults: { type: 'string', default: '200' } },
});
const [seed, faults] = [Number(values.seed), Number(values.faults)];
if (!Number.isInteger(seed) || !Number.isInteger(faults)) throw new Error('--seed and --faults take whole numbers');

const cluster = await startCluster({ runtime: 'containerd', nodes: 3, args: ['--control-planes', '3'] });
try {
  const history = await recordHistory(cluster, { seed, faults, progress: console.log });
  const answered = history.operations.filter(({ outcome }) => outcome.kind !== 'unknown').length;
  const events = history.watches.reduce((sum, watch) => sum + watch.events.length, 0);
  console.log(
    `${faults} faults, ${answered} of ${history.operations.length} operations answered, ${events} watch events`,
  );
  console.log(`The StatefulSet's pod ran under ${new Set(history.heartbeats).size} uids`);
  const findings = Object.entries(check(history));
  for (const [guarantee, violations] of findings) {
    console.log(`VIOLATED ${violations.length} times: ${guarantee}`, violations.slice(0, SHOWN_VIOLATIONS));
  }
  if (findings.length === 0) console.log('Every guarantee held');
  else process.exitCode = 1;
} finally {
  await cluster.destroy();
}
