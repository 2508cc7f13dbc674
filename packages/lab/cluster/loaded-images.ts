import { existsSync, readdirSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { ClusterFolder } from './folder.ts';

/** Oldest first, so that on a new node the latest image with a given name wins. */
export function loadedImages({ images }: ClusterFolder): string[] {
  const names = existsSync(images) ? readdirSync(images) : [];
  return names
    .filter((name) => name.endsWith('.tar'))
    .sort()
    .map((name) => join(images, name));
}

/** Keeps the archive that `write` makes, for the nodes that boot later. */
export async function keepImage(
  { images }: ClusterFolder,
  nowMs: number,
  write: (file: string) => Promise<unknown>,
): Promise<string> {
  await mkdir(images, { recursive: true, mode: 0o700 });
  const stem = join(images, `${nowMs}-${process.pid}`);
  try {
    await write(`${stem}.partial`);
    await rename(`${stem}.partial`, `${stem}.tar`);
    return `${stem}.tar`;
  } finally {
    await rm(`${stem}.partial`, { force: true });
  }
}
