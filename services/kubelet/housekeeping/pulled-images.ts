import { mkdir, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { namesIn } from '../machine/files.ts';
import type { Runtime } from '../runtime/runtime.ts';

/**
 * The images that the kubelet pulled, as one empty file each, whose time is when the image was last in use.
 * Only these are ever removed: an image that was loaded has no registry to come back from.
 */
export class PulledImages {
  readonly #folder: string;

  constructor(rootDir: string) {
    this.#folder = join(rootDir, 'pulled-images');
  }

  async markUsed(id: string): Promise<void> {
    await mkdir(this.#folder, { recursive: true });
    await writeFile(join(this.#folder, encodeURIComponent(id)), '');
  }

  /** Removes those that no container has used since `unusedSinceMs`. `usedImages` has ids or digests. */
  async collect(runtime: Runtime, usedImages: ReadonlySet<string>, unusedSinceMs: number): Promise<void> {
    const names = await namesIn(this.#folder);
    const images = names.length > 0 ? await runtime.listImages() : [];
    for (const name of names) {
      const [id, note] = [decodeURIComponent(name), join(this.#folder, name)];
      const aliases = [id, ...(images.find((image) => image.id === id)?.names ?? [])];
      if (aliases.some((alias) => usedImages.has(alias))) await this.markUsed(id);
      else if ((await stat(note)).mtimeMs < unusedSinceMs) {
        await runtime.removeImage(id);
        await rm(note);
      }
    }
  }
}
