import { parseArgs } from 'node:util';
import { parseDurationMs } from './duration.ts';
import { messageOf, UserError } from './errors.ts';

export interface Flag<T> {
  readonly help: string;
  /** How the default appears in `--help`. */
  readonly shownDefault: string;
  /** May be given without a value, as `--flag`. */
  readonly isSwitch?: boolean;
  /** Turns every occurrence of the flag, possibly none, into its value. */
  read(texts: string[]): T;
}

/** Flags by name, without the dashes. A plugin exports its own table and `main.ts` spreads them into one. */
export type FlagTable = Record<string, Flag<unknown>>;
export type FlagValues<T extends FlagTable> = { readonly [Name in keyof T]: ReturnType<T[Name]['read']> };

function single<T>(fallback: string, help: string, expected: string, parse: (text: string) => T | undefined): Flag<T> {
  return {
    help,
    shownDefault: fallback,
    read(texts) {
      const text = texts.at(-1) ?? fallback;
      const value = parse(text);
      if (value === undefined) throw new Error(`expected ${expected}, got "${text}"`);
      return value;
    },
  };
}

const BOOLEANS: Record<string, boolean> = { true: true, false: false };

export const flag = {
  string: (fallback: string, help: string): Flag<string> => single(fallback, help, 'text', (text) => text),
  optional: (help: string): Flag<string | undefined> => ({
    help,
    shownDefault: '',
    read: (texts) => texts.at(-1) || undefined,
  }),
  required: (help: string): Flag<string> => single('', help, 'a value', (text) => text || undefined),
  integer: (fallback: number, help: string): Flag<number> =>
    single(String(fallback), help, 'a whole number', (text) => (/^\d+$/.test(text) ? Number(text) : undefined)),
  optionalInteger: (help: string): Flag<number | undefined> => ({
    help,
    shownDefault: '',
    read: (texts) => (texts.length === 0 ? undefined : flag.integer(0, help).read(texts)),
  }),
  boolean: (fallback: boolean, help: string): Flag<boolean> => ({
    ...single(String(fallback), help, 'true or false', (text) =>
      Object.hasOwn(BOOLEANS, text) ? BOOLEANS[text] : undefined,
    ),
    isSwitch: true,
  }),
  /** The value is in milliseconds. */
  duration: (fallback: string, help: string): Flag<number> =>
    single(fallback, help, 'a duration such as 90s', parseDurationMs),
  choice: <const T extends string>(choices: readonly [T, ...T[]], help: string): Flag<T> =>
    single(choices[0], `${help}: ${choices.join(' or ')}`, choices.join(' or '), (text) =>
      choices.find((choice) => choice === text),
    ),
  /** Comma-separated, and repeatable. */
  list: (fallback: string[], help: string): Flag<string[]> => ({
    help,
    shownDefault: fallback.join(','),
    read: (texts) => (texts.length === 0 ? fallback : texts.flatMap((text) => text.split(',')).filter(Boolean)),
  }),
};

export function parseFlags<T extends FlagTable>(table: T, args: string[]): FlagValues<T> {
  // Go's switches take an optional value, which `parseArgs` has no type for.
  const spelledOut = args.map((arg) => (arg.startsWith('--') && table[arg.slice(2)]?.isSwitch ? `${arg}=true` : arg));
  const options = Object.fromEntries(
    Object.keys(table).map((name) => [name, { type: 'string', multiple: true } as const]),
  );
  let given: Record<string, string[] | undefined>;
  try {
    given = parseArgs({ args: spelledOut, options }).values;
  } catch (error) {
    throw new UserError(`${messageOf(error)}. --help lists the flags.`);
  }
  const values = Object.entries(table).map(([name, definition]) => {
    try {
      return [name, definition.read(given[name] ?? [])];
    } catch (error) {
      throw new UserError(`--${name}: ${messageOf(error)}`);
    }
  });
  return Object.fromEntries(values) as FlagValues<T>;
}

export function describeFlags(table: FlagTable): string {
  return Object.entries(table)
    .map(([name, { help, shownDefault }]) => `  --${name}${shownDefault && `=${shownDefault}`}\n        ${help}\n`)
    .join('');
}
