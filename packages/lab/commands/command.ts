import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Clock } from '#process/clock';
import { ClusterFolder } from '../cluster/folder.ts';

/** What a command is handed in place of globals. */
export interface Cli {
  readonly env: NodeJS.ProcessEnv;
  readonly clock: Clock;
  readonly nodePath: string;
  readonly bundleFolder: string;
  /** The command that runs `pinnace`. */
  readonly self: readonly string[];
  /** What the user types to run `pinnace`, for the commands that are suggested. */
  readonly typedAs: string;
  readonly defaultFolder: string;
  readonly isRoot: boolean;
  /** A line of the command's result, on standard output. */
  readonly print: (line: string) => void;
  /** A line about work under way, on standard error. */
  readonly progress: (line: string) => void;
  /** While `work` runs, Ctrl-C and SIGTERM abort its signal instead of ending the process. */
  readonly interruptible: <T>(work: (signal: AbortSignal) => Promise<T>) => Promise<T>;
  readonly setExitCode: (code: number) => void;
}

/** Adds a command, or a family of them, to the program. */
export type CommandDefinition = (program: Command, cli: Cli) => void;

/** The folder that `--dir` names, wherever on the command line it stands. */
export function folderOf(command: Command): ClusterFolder {
  return new ClusterFolder(command.optsWithGlobals<{ dir: string }>().dir);
}

export const examples = (...lines: string[]): string => `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;

export const outputOption = (): Option =>
  new Option('-o, --output <format>', 'how to print it').choices(['text', 'json']).default('text');

export function wholeNumber(max: number): (text: string) => number {
  return (text) => {
    if (!/^\d+$/.test(text) || Number(text) > max) throw new InvalidArgumentError(`Give a whole number up to ${max}.`);
    return Number(text);
  };
}

/** Pads the cells so that they line up. */
export function table(rows: readonly (readonly string[])[]): string {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const line = (row: readonly string[]): string =>
    row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('   ');
  return rows.map((row) => line(row).trimEnd()).join('\n');
}
