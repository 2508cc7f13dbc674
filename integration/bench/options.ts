import { UserError } from '#process/errors';
import { describeFlags, flag, parseFlags } from '#process/flags';
import type { Row } from './row.ts';
import { rows } from './rows.ts';

const names = rows.map(({ name }) => name);

const flags = {
  only: flag.list([], `The rows to measure, of ${names.join(', ')}`),
  runs: flag.integer(1, 'How often each figure is measured. The table has the median'),
  scale: flag.string('1', 'Multiplies every count and duration. 0.02 only shows that the benchmark works'),
  slow: flag.boolean(false, "Also measure what takes minutes: upstream's failover and the large cluster"),
  side: flag.choice(['both', 'pinnace', 'peer'], 'Whom to measure'),
  help: flag.boolean(false, 'Show this'),
};

export interface Options {
  readonly rows: readonly Row[];
  readonly runs: number;
  readonly scale: number;
  readonly slow: boolean;
  readonly side: 'both' | 'pinnace' | 'peer';
  readonly help: boolean;
}

export const usage = `Usage: npm run bench -- [flags]\n\n${describeFlags(flags)}`;

export function parseOptions(args: string[]): Options {
  const { only, runs, scale, slow, help, side } = parseFlags(flags, args);
  const unknown = only.find((name) => !names.includes(name));
  if (unknown) throw new UserError(`there is no row "${unknown}". The rows are ${names.join(', ')}`);
  if (runs < 1 || !(Number(scale) > 0)) throw new UserError('--runs and --scale must be numbers above 0');
  const chosen = rows.filter(({ name }) => only.length === 0 || only.includes(name));
  return { rows: chosen, runs, scale: Number(scale), slow, side, help };
}
