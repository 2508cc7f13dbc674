import { existsSync, type FSWatcher, watch } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { namesIn, unlessMissing } from '../machine/files.ts';
import type { ManifestSource } from './manifest.ts';

const MAX_MANIFEST_BYTES = 10 * 2 ** 20;
const FETCH_LIMIT_MS = 10_000;

/** A place that holds manifests. */
export interface ManifestReader {
  readonly source: ManifestSource;
  readonly location: string;
  readonly periodMs: number;
  /** The names of the manifests that are there now. `onChange` is a hint, sooner than the period, to look again. */
  list(onChange: () => void): Promise<string[]>;
  read(name: string): Promise<Uint8Array>;
}

/** `path` is a folder of manifests, or one manifest. It need not exist yet. */
export function folderReader(path: string, periodMs: number): ManifestReader {
  let watcher: FSWatcher | undefined;
  return {
    source: 'file',
    location: path,
    periodMs,
    async list(onChange) {
      const stats = await unlessMissing(stat(path));
      let watched = stats?.isDirectory() ? path : dirname(path);
      while (!existsSync(watched)) watched = dirname(watched);
      const previous = watcher;
      watcher = watch(watched, onChange).on('error', onChange);
      previous?.close();
      if (!stats?.isDirectory()) return stats ? [path] : [];
      // Editors keep their swap files under names with a dot in front.
      return (await namesIn(path)).filter((name) => !name.startsWith('.')).map((name) => join(path, name));
    },
    async read(name) {
      const stats = await stat(name);
      if (!stats.isFile() || stats.size > MAX_MANIFEST_BYTES) throw new Error('it is not a file of at most 10 MiB');
      return readFile(name);
    },
  };
}

export function urlReader(url: string, periodMs: number): ManifestReader {
  return {
    source: 'http',
    location: url,
    periodMs,
    list: async () => [url],
    async read() {
      const response = await fetch(url, { signal: AbortSignal.timeout(FETCH_LIMIT_MS) });
      const pieces: Uint8Array[] = [];
      let size = 0;
      for await (const piece of response.body ?? []) {
        size += piece.length;
        if (size > MAX_MANIFEST_BYTES) throw new Error('it is larger than 10 MiB');
        pieces.push(piece);
      }
      if (!response.ok) throw new Error(`the server answered ${response.status}`);
      return Buffer.concat(pieces);
    },
  };
}
