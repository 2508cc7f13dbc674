import { existsSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

/** Where the user's labs share what can be made again. */
export const cacheDir = (env: NodeJS.ProcessEnv): string =>
  join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'pinnace');

/** Lends `use` an empty folder inside `parent`. */
export async function withScratch<T>(parent: string, use: (scratch: string) => Promise<T>): Promise<T> {
  await mkdir(parent, { recursive: true });
  const scratch = await mkdtemp(join(parent, '.partial-'));
  try {
    await chmod(scratch, 0o755);
    return await use(scratch);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/**
 * Has `make` create a file or folder under another name, then moves it to `path`. What is there is therefore whole,
 * even when its maker was killed or several ran at once.
 */
export async function makeOnce(path: string, make: (draft: string) => Promise<void>): Promise<string> {
  if (existsSync(path)) return path;
  await withScratch(dirname(path), async (scratch) => {
    const draft = join(scratch, 'draft');
    await make(draft);
    await rename(draft, path).catch((error: unknown) => {
      if (!existsSync(path)) throw error;
    });
  });
  return path;
}
