import { readFileSync } from 'node:fs';
import { messageOf, UserError } from './errors.ts';

/** Reads a file that the user named. `TextDecoder` drops a byte order mark. */
export function readTextFile(path: string): string {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw new UserError(`cannot read ${path}: ${messageOf(error)}`);
  }
}
