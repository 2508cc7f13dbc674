import { mkdir, readFile, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { namesIn } from '../machine/files.ts';
import type { Image, Runtime } from '../runtime/runtime.ts';

/**
 * The images that the kubelet pulled. Each has a file with its names, whose time is when the image was last in use.
 * Only these are ever removed: an image that was loaded has no registry to come back from.
 */
export class PulledImages {
  readonly #folder: string;

  constructor(rootDir: string) {
    this.#folder = join(rootDir, 'pulled-images');
  }

  async add({ id, names }: Image): Promise<void> {
    await mkdir(this.#folder, { recursive: true });
    await writeFile(join(this.#folder, encodeURIComponent(id)), names.join('\n'));
  }

  /** Removes those that no container has used for `maxAgeMs`. `usedImages` has ids or digests. */
  async collect(runtime: Runtime, usedImages: ReadonlySet<string>, nowMs: number, maxAgeMs: number): Promise<void> {
    for (const fileName of await namesIn(this.#folder)) {
      const [id, note] = [decodeURIComponent(fileName), join(this.#folder, fileName)];
      const pulledNames = (await readFile(note, 'utf8')).split('\n');
      if ([id, ...pulledNames].some((alias) => usedImages.has(alias))) await utimes(note, nowMs / 1000, nowMs / 1000);
      else if (nowMs - (await stat(note)).mtimeMs > maxAgeMs) {
        // Another name means that it has been loaded as well since.
        const image = await runtime.findImage(id);
        if (image?.names.every((name) => pulledNames.includes(name))) await runtime.removeImage(id);
        await rm(note);
      }
    }
  }
}
