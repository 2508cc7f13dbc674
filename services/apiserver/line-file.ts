import { messageOf, UserError } from '#process/errors';
import { readTextFile } from '#process/files';

/** A spreadsheet saves an empty row as commas. */
const BLANK_OR_COMMENT = /^(?:,*$|#)/;

/** Reads a file that has one record to a line. What `parse` throws stops start-up, with the file and the line's number. */
export function readLineFile<T>(path: string, parse: (line: string) => T): T[] {
  return readTextFile(path)
    .split(/\r\n|\r|\n/)
    .flatMap((untrimmed, index) => {
      const line = untrimmed.trim();
      try {
        return BLANK_OR_COMMENT.test(line) ? [] : [parse(line)];
      } catch (error) {
        throw new UserError(`${path}, line ${index + 1}: ${messageOf(error)}`);
      }
    });
}
