// The runtime writes a record to a line: `TIME STREAM TAG TEXT`. The tag is F, or P when the next record goes on with the same line.

const SPACE = 0x20;
const PARTIAL = 0x50;
export const NEWLINE = 0x0a;

export interface LogFormat {
  readonly timestamps?: boolean;
  readonly sinceMs?: number;
}

/** Go drops a time's trailing zeros. With all nine digits, the times line up and sort as text. */
function padNanoseconds(time: string): string {
  return time.replace(
    /(:\d\d)(?:\.(\d+))?(?=Z|[+-])/,
    (_, seconds: string, fraction = '') => `${seconds}.${String(fraction).padEnd(9, '0')}`,
  );
}

/** Turns a log file's bytes, in pieces of any size, back into what the container wrote. */
export class LogDecoder {
  readonly #format: LogFormat;
  #rest: Buffer = Buffer.alloc(0);
  #isAtLineStart = true;

  constructor(format: LogFormat) {
    this.#format = format;
  }

  decode(piece: Buffer): Buffer {
    const { timestamps, sinceMs } = this.#format;
    const input = Buffer.concat([this.#rest, piece]);
    // A padded time is at most as long as the header that it replaces, plus its ten extra characters.
    const output = Buffer.allocUnsafe(timestamps ? 2 * input.length : input.length);
    let [start, size] = [0, 0];
    for (let end = input.indexOf(NEWLINE); end >= 0; start = end + 1, end = input.indexOf(NEWLINE, start)) {
      const timeEnd = input.indexOf(SPACE, start);
      const tagAt = timeEnd + ' stdout '.length;
      // A power cut can leave half a record.
      if (timeEnd < start + '2006-01-02T15:04:05Z'.length || tagAt + 2 > end) continue;
      const time = timestamps || sinceMs !== undefined ? input.toString('latin1', start, timeEnd) : '';
      if (sinceMs !== undefined && Date.parse(time) < sinceMs) continue;
      if (timestamps && this.#isAtLineStart) size += output.write(`${padNanoseconds(time)} `, size, 'latin1');
      this.#isAtLineStart = input[tagAt] !== PARTIAL;
      size += input.copy(output, size, tagAt + 2, this.#isAtLineStart ? end + 1 : end);
    }
    this.#rest = input.subarray(start);
    return output.subarray(0, size);
  }
}
