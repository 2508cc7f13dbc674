import { copyFile, readFile, stat, truncate } from 'node:fs/promises';

/** A log that has passed this moves to `NAME.log.1`, and the one that was there is lost. */
const MAX_LOG_BYTES = 16 * 1024 * 1024;
const TAIL_LINES = 12;

/** Copies and truncates, as the process goes on appending through the descriptor that it has. */
export async function trimLog(file: string): Promise<void> {
  if ((await stat(file)).size <= MAX_LOG_BYTES) return;
  await copyFile(file, `${file}.1`);
  await truncate(file);
}

/** The end of a log, indented to follow an error message. */
export async function quoteLog(file: string): Promise<string> {
  const lines = (await readFile(file, 'utf8')).trimEnd().split('\n');
  return lines
    .slice(-TAIL_LINES)
    .map((line) => `    ${line}`)
    .join('\n');
}
