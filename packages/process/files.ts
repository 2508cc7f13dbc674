import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { messageOf, UserError } from './errors.ts';

/** Reads a file that the user named. `TextDecoder` drops a byte order mark. */
export function readTextFile(path: string): string {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw new UserError(`cannot read ${path}: ${messageOf(error)}`);
  }
}

/** Writes a file for its owner alone. A reader sees the old text or the new, and never a part. */
export function replaceFile(path: string, text: string, { flush = false }: { flush?: boolean } = {}): void {
  writeFileSync(`${path}.new`, text, { mode: 0o600, flush });
  renameSync(`${path}.new`, path);
}
