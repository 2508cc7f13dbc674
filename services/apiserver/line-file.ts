import { messageOf, UserError } from '#process/errors';
import { readTextFile } from '#process/files';

/** Reads a file that has one record to a line. What `parse` throws stops start-up, with the file and the line's number. */
export function readLineFile<T>(path: string, parse: (line: string) => T): T[] {
  return readTextFile(path)
    .split(/\r\n|\r|\n/)
    .flatMap((untrimmed, index) => {
      const line = untrimmed.trim();
      try {
        return line === '' || line.startsWith('#') ? [] : [parse(line)];
      } catch (error) {
        throw new UserError(`${path}, line ${index + 1}: ${messageOf(error)}`);
      }
    });
}
