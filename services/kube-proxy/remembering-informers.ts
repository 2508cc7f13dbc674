import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { qualifiedName } from '#api/errors';
import type { Kind, KubeObject } from '#api/kind';
import type { Cache } from '#client/cache';
import { Informers } from '#client/informers';
import type { WatchContext } from '#client/watcher';
import { messageOf } from '#process/errors';
import { readTextFile, replaceFile } from '#process/files';

/** How long the apiserver has to fill a cache before an earlier run's copy does. */
const PATIENCE_MS = 1000;
/** A change is saved after this pause, or after a longer one that keeps saving to a fiftieth of the time. */
const MIN_SAVE_PAUSE_MS = 250;
const PAUSE_PER_SAVE_TIME = 50;

/**
 * Caches that outlast the process, so that one which restarts while the apiserver is away serves what it last knew.
 * The folder must not outlast a boot, after which the pods' addresses may be other pods'.
 */
export class RememberingInformers extends Informers {
  readonly #context: WatchContext;
  readonly #folder: string;

  constructor(context: WatchContext, folder: string) {
    super(context);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.#context = context;
    this.#folder = folder;
  }

  override of<T extends KubeObject>(kind: Kind<T>): Cache<T> {
    const isNew = !this.existing(kind);
    const cache = super.of(kind);
    if (isNew) void this.#remember(cache, join(this.#folder, `${qualifiedName(kind)}.json`));
    return cache;
  }

  async #remember<T extends KubeObject>(cache: Cache<T>, file: string): Promise<void> {
    const { clock, log } = this.#context;
    const cancelRecall = clock.after(PATIENCE_MS, () => {
      try {
        if (existsSync(file)) cache.replace(JSON.parse(readTextFile(file)) as T[]);
      } catch (error) {
        log.warn(`cannot use ${file}: ${messageOf(error)}`);
      }
    });
    await cache.synced;
    cancelRecall();

    let pauseMs = MIN_SAVE_PAUSE_MS;
    let isDue = false;
    function save(): void {
      isDue = false;
      const startedMs = clock.monotonicMs();
      try {
        replaceFile(file, JSON.stringify(cache.list()));
      } catch (error) {
        log.warn(`cannot save ${file}: ${messageOf(error)}`);
      }
      pauseMs = Math.max(MIN_SAVE_PAUSE_MS, (clock.monotonicMs() - startedMs) * PAUSE_PER_SAVE_TIME);
    }
    function saveSoon(): void {
      if (!isDue) clock.after(pauseMs, save);
      isDue = true;
    }
    saveSoon();
    cache.onChange(saveSoon);
  }
}
