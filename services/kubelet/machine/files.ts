import { execFile } from 'node:child_process';
import { readdir, readFile, rename, writeFile } from 'node:fs/promises';
import { hasCode } from '#process/errors';

/** Turns "no such file" into `undefined`. */
export async function unlessMissing<T>(operation: Promise<T>): Promise<T | undefined> {
  try {
    return await operation;
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return undefined;
    throw error;
  }
}

export const readIfPresent = (path: string): Promise<string | undefined> => unlessMissing(readFile(path, 'utf8'));

export const namesIn = async (folder: string): Promise<string[]> => (await unlessMissing(readdir(folder))) ?? [];

/** A reader, or the next kubelet, finds the old text or the new and never a part. */
export async function replaceFile(path: string, text: string): Promise<void> {
  await writeFile(`${path}.new`, text);
  await rename(`${path}.new`, path);
}

/** Rejects with what the program said. */
export function runProgram(program: string, args: string[], input: string = ''): Promise<void> {
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, (error, _stdout, stderr) =>
      error ? reject(new Error(`${program} failed: ${stderr.trim() || error.message}`)) : resolve(),
    );
    // A program that exits without reading is judged by its exit code.
    child.stdin?.on('error', () => {}).end(input);
  });
}
