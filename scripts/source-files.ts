import { readdirSync } from 'node:fs';
import { join } from 'node:path';

/** The hand-written TypeScript below a folder, without its tests. */
export function sourceFiles(folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((file) => /\.tsx?$/.test(file) && !file.endsWith('.test.ts') && !file.includes('generated/'))
    .map((file) => join(folder, file));
}
