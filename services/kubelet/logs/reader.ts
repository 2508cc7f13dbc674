import { watch } from 'node:fs';
import { type FileHandle, open, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { deferred } from '#process/deferred';
import { unlessMissing } from '../machine/files.ts';
import { LogDecoder, type LogFormat, NEWLINE } from './format.ts';

const READ_BYTES = 256 * 1024;

export interface LogSelection extends LogFormat {
  readonly tailLines?: number;
  readonly limitBytes?: number;
  /** Goes on, across rotations, until this resolves and all that was written by then has been read. */
  readonly followUntil?: Promise<unknown>;
}

/** Where the last `lines` complete records begin. */
async function findTail(file: FileHandle, size: number, lines: number): Promise<number> {
  const block = Buffer.allocUnsafe(READ_BYTES);
  let newlines = 0;
  for (let end = size; end > 0; end -= READ_BYTES) {
    const start = Math.max(0, end - READ_BYTES);
    const { bytesRead } = await file.read(block, 0, end - start, start);
    for (let index = bytesRead - 1; index >= 0; index--) {
      if (block[index] === NEWLINE && ++newlines > lines) return start + index + 1;
    }
  }
  return 0;
}

/** Wakes a reader when a folder's files change, or when the writer is done. */
class Changes {
  isOver = false;
  #next = deferred();
  readonly close: () => void;

  constructor(folder: string, until: Promise<unknown>) {
    const end = (): void => {
      this.isOver = true;
      this.#next.resolve();
    };
    const watcher = watch(folder, () => this.#next.resolve()).on('error', end);
    this.close = () => watcher.close();
    until.then(end, end);
  }

  /** Resolves at once if there was a change since the last call. */
  async next(): Promise<void> {
    await this.#next.promise;
    this.#next = deferred();
  }
}

async function* readRecords(path: string, { tailLines, followUntil }: LogSelection): AsyncGenerator<Buffer> {
  let file = await unlessMissing(open(path));
  if (file === undefined) return;
  let changes: Changes | undefined;
  try {
    changes = followUntil && new Changes(dirname(path), followUntil);
    const block = Buffer.allocUnsafe(READ_BYTES);
    // Taken once, or what is written meanwhile would lengthen the tail.
    const { size } = await file.stat();
    let position = tailLines === undefined ? 0 : await findTail(file, size, tailLines);
    // Without an end, a container that writes faster than the client reads would keep a plain read going for ever.
    const end = changes ? Infinity : size;
    while (true) {
      // Both are asked before reading, so that the read gets whatever was written up to them.
      const isOver = changes?.isOver ?? true;
      const wasRotated = changes !== undefined && (await isReplaced(path, file));
      for (let bytesRead = 1; bytesRead > 0 && position < end; position += bytesRead) {
        ({ bytesRead } = await file.read(block, 0, Math.min(READ_BYTES, end - position), position));
        yield block.subarray(0, bytesRead);
      }
      if (wasRotated) {
        await file.close();
        [file, position] = [await open(path), 0];
      } else if (isOver) return;
      else await changes?.next();
    }
  } finally {
    changes?.close();
    await file.close();
  }
}

/** The runtime writes to the old file until it has opened the new one, so only a new file with content ends the old. */
async function isReplaced(path: string, file: FileHandle): Promise<boolean> {
  const current = await unlessMissing(stat(path));
  return current !== undefined && current.size > 0 && current.ino !== (await file.stat()).ino;
}

/** What a container wrote, from the runtime's log file. A file that does not exist is empty. */
export async function* readLog(path: string, selection: LogSelection): AsyncGenerator<Buffer> {
  const decoder = new LogDecoder(selection);
  let allowance = selection.limitBytes ?? Infinity;
  for await (const records of readRecords(path, selection)) {
    const text = decoder.decode(records).subarray(0, allowance);
    allowance -= text.length;
    if (text.length > 0) yield text;
    if (allowance <= 0) return;
  }
}
