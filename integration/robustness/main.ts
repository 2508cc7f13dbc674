// `npm run soak`: the runs that are too long for `npm test`, one after the other.
import { messageOf, UserError } from '#process/errors';
import { describeFlags, flag, parseFlags } from '#process/flags';
import { startCluster } from '../support/cluster.ts';
import { NODE_NAMES, type Settings, type Soak } from './soak.ts';
import { churn } from './soaks/churn.ts';
import { faults } from './soaks/faults.ts';
import { saturation } from './soaks/saturation.ts';

const soaks: readonly Soak[] = [faults, saturation, churn];
const names = soaks.map(({ name }) => name);

const flags = {
  only: flag.list(names, 'The soaks to run'),
  seed: flag.integer(1, 'Decides which faults are drawn'),
  faults: flag.integer(200, 'How many faults are drawn'),
  saturation: flag.duration('10m', 'How long the cores are saturated'),
  churn: flag.duration('30m', 'How long pods come and go'),
  help: flag.boolean(false, 'Show this'),
};

/** A lab whose soak failed is stopped and kept, for its logs. */
async function passes(soak: Soak, settings: Settings): Promise<boolean> {
  console.log(`== ${soak.name}`);
  const cluster = await startCluster({ runtime: 'containerd', nodes: NODE_NAMES.length, args: soak.labArgs });
  const startedMs = performance.now();
  const problems = await soak.run(cluster, settings).catch((error: unknown) => {
    console.error(error);
    return [messageOf(error)];
  });
  const minutes = ((performance.now() - startedMs) / 60_000).toFixed(1);
  console.log(
    [`${soak.name} ${problems.length > 0 ? 'FAILED' : 'passed'} after ${minutes} min`, ...problems].join('\n  '),
  );
  if (problems.length === 0) await cluster.destroy();
  else console.log(`${await cluster.pinnace('down')}The logs are in ${cluster.dir}`);
  return problems.length === 0;
}

async function main(args: string[]): Promise<number> {
  const { only, help, saturation: saturationMs, churn: churnMs, ...rest } = parseFlags(flags, args);
  if (help) {
    console.log(`Usage: npm run soak -- [flags]\n\n${describeFlags(flags)}`);
    return 0;
  }
  const unknown = only.length === 0 ? '' : only.find((name) => !names.includes(name));
  if (unknown !== undefined) throw new UserError(`there is no soak "${unknown}". The soaks are ${names.join(', ')}`);
  let exitCode = 0;
  for (const soak of soaks.filter(({ name }) => only.includes(name))) {
    if (!(await passes(soak, { ...rest, saturationMs, churnMs }))) exitCode = 1;
  }
  return exitCode;
}

process.exit(
  await main(process.argv.slice(2)).catch((error: unknown) => {
    console.error(error instanceof UserError ? error.message : error);
    return 1;
  }),
);
