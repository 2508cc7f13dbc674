import { execFile, type ExecFileOptions } from 'node:child_process';
import { promisify } from 'node:util';

const OUTPUT_LIMIT_BYTES = 16 * 2 ** 20;

/** Runs a command and gives what it printed. A failure's message has the command and its standard error. */
export async function capture(file: string, args: readonly string[], options: ExecFileOptions): Promise<string> {
  const settings = { maxBuffer: OUTPUT_LIMIT_BYTES, ...options, encoding: 'utf8' } as const;
  return (await promisify(execFile)(file, args, settings)).stdout;
}
