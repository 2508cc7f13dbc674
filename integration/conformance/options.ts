import { accessSync, constants, readdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { messageOf, UserError } from '#process/errors';
import { describeFlags, flag, parseFlags } from '#process/flags';

const flags = {
  suite: flag.required("The path of Kubernetes' e2e.test"),
  images: flag.required('A folder of image archives, named *.tar, with the images that the suite asks for'),
  results: flag.string('conformance-results', "The folder for the verdicts, each failure's text and the labs' logs"),
  focus: flag.string('', 'Run only the conformance tests whose names match this regular expression'),
  resume: flag.boolean(false, 'Keep the verdicts in --results, failures too, and run only the tests that have none'),
  parallel: flag.integer(24, 'How many tests share the first lab at a time'),
  'serial-labs': flag.integer(2, 'Further labs, each of which runs one [Serial] test at a time meanwhile'),
  timeout: flag.duration('20m', 'The time for one process of the suite, which runs a few tests'),
};

export interface Options {
  readonly suite: string;
  readonly archives: readonly string[];
  readonly results: string;
  readonly focus: RegExp;
  readonly resume: boolean;
  readonly parallel: number;
  readonly serialLabs: number;
  readonly timeoutMs: number;
}

export const usage = `Usage: npm run conformance -- --suite PATH --images DIR [flags]\n\n${describeFlags(flags)}`;

function checked<T>(name: keyof typeof flags, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new UserError(`--${name}: ${messageOf(error)}`);
  }
}

function program(path: string): string {
  accessSync(path, constants.X_OK);
  if (!statSync(path).isFile()) throw new Error(`${path} is not a file`);
  return path;
}

function archivesIn(folder: string): string[] {
  const names = readdirSync(folder).filter((name) => name.endsWith('.tar'));
  if (names.length === 0) throw new Error(`${folder} has no *.tar`);
  return names.sort().map((name) => join(folder, name));
}

/** Paths are relative to `cwd`. */
export function parseOptions(args: string[], cwd: string): Options {
  const values = parseFlags(flags, args);
  if (values.parallel < 1) throw new UserError('--parallel must be 1 or more');
  return {
    suite: checked('suite', () => program(resolve(cwd, values.suite))),
    archives: checked('images', () => archivesIn(resolve(cwd, values.images))),
    results: resolve(cwd, values.results),
    focus: checked('focus', () => new RegExp(values.focus)),
    resume: values.resume,
    parallel: values.parallel,
    serialLabs: values['serial-labs'],
    timeoutMs: values.timeout,
  };
}

/** npm runs a script in the project's folder, and says where the user was. */
export const userFolder = (): string => process.env.INIT_CWD ?? process.cwd();
