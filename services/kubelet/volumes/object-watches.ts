import type { Kind } from '#api/kind';
import { inform } from '#client/informers';
import type { WatchContext } from '#client/watcher';

interface Watch {
  readonly listeners: Set<() => void>;
  readonly stopping: AbortController;
}

/** Tells pods when an object that they use changes. A node may read only those objects, so each has a watch of its own. */
export class ObjectWatches {
  readonly #context: WatchContext;
  readonly #watches = new Map<string, Watch>();

  constructor(context: WatchContext) {
    this.#context = context;
  }

  /** Calls `listener` until `signal` aborts. */
  add(kind: Kind, namespace: string | undefined, name: string, listener: () => void, signal: AbortSignal): void {
    const key = `${kind.kind}/${namespace}/${name}`;
    const watch = this.#watches.get(key) ?? this.#start(kind, namespace, name);
    this.#watches.set(key, watch);
    watch.listeners.add(listener);
    signal.addEventListener('abort', () => {
      if (!watch.listeners.delete(listener) || watch.listeners.size > 0) return;
      watch.stopping.abort();
      this.#watches.delete(key);
    });
  }

  #start(kind: Kind, namespace: string | undefined, name: string): Watch {
    const watch: Watch = { listeners: new Set(), stopping: new AbortController() };
    const context = { ...this.#context, signal: watch.stopping.signal };
    const cache = inform(context, kind, { namespace, fieldSelector: `metadata.name=${name}` });
    cache.onChange(() => watch.listeners.forEach((listener) => listener()));
    return watch;
  }
}
