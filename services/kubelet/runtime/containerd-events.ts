// How the kubelet learns that a container has exited: containerd's events for speed, and a slow relist for safety.
import { type Backoff, backoffMs } from '#process/backoff';
import { type Clock, sleep } from '#process/clock';
import { sleepUntilTick } from '#process/tick';
import { openServerStream } from '#rpc/calls';
import { containerd } from '#rpc/generated/containerd';
import { runtime } from '#rpc/generated/cri';
import { defineMethod } from '#rpc/service';
import type { CriClient } from './cri-client.ts';
import { LABELS, type RuntimeListener } from './runtime.ts';

const { Envelope, SubscribeRequest, TaskExit } = containerd.services.events.v1;
const subscribe = defineMethod(
  '/containerd.services.events.v1.Events/Subscribe',
  'server-stream',
  SubscribeRequest,
  Envelope,
);

const EXIT_TOPIC = '/tasks/exit';
const TOPICS = [EXIT_TOPIC, '/images/create', '/images/update'];
const RELIST_PERIOD_MS = 10_000;
const RESUBSCRIBE_PAUSE_MS = 200;
/** An exit is announced before it is recorded, so the relist is repeated until it shows. */
const CONFIRMATION: Backoff = { firstMs: 10, maxMs: 250 };
const MAX_CONFIRMATIONS = 20;

interface WatchOptions {
  readonly cri: CriClient;
  readonly clock: Clock;
  readonly listener: RuntimeListener;
  readonly signal: AbortSignal;
}

export function watchContainerd(options: WatchOptions): void {
  const watcher = new ContainerdWatcher(options);
  void watcher.followEvents();
  void watcher.relistSlowly();
}

class ContainerdWatcher {
  readonly #options: WatchOptions;
  /** Exits that were announced and have not shown yet. */
  readonly #unconfirmed = new Set<string>();
  #confirmations = 0;
  /** The pod's uid and the state, by the id of each sandbox and container. */
  #seen = new Map<string, { uid: string; state: number }>();

  constructor(options: WatchOptions) {
    this.#options = options;
  }

  async followEvents(): Promise<void> {
    const { cri, clock, listener, signal } = this.#options;
    const filters = TOPICS.map((topic) => `namespace==k8s.io,topic=="${topic}"`);
    while (!signal.aborted) {
      try {
        const events = openServerStream(cri.channel, subscribe, { filters });
        for await (const { topic, event } of events as AsyncIterable<containerd.services.events.v1.Envelope>) {
          if (topic === EXIT_TOPIC) this.#onExit(TaskExit.decode(event?.value ?? new Uint8Array()));
          else listener.imageAdded();
        }
      } catch {
        listener.disconnected();
      }
      await sleep(clock, RESUBSCRIBE_PAUSE_MS, signal);
      await this.#relist();
    }
  }

  async relistSlowly(): Promise<void> {
    const { clock, signal } = this.#options;
    while (!signal.aborted) {
      await sleepUntilTick(clock, RELIST_PERIOD_MS, signal);
      await this.#relist();
    }
  }

  #onExit({ id, containerId }: containerd.services.events.v1.TaskExit): void {
    if (id !== containerId) return;
    this.#confirmations = 0;
    const isConfirming = this.#unconfirmed.size > 0;
    this.#unconfirmed.add(id);
    if (!isConfirming) void this.#confirm();
  }

  async #confirm(): Promise<void> {
    const { clock, signal } = this.#options;
    while (this.#unconfirmed.size > 0) {
      await sleep(clock, backoffMs(CONFIRMATION, ++this.#confirmations), signal);
      const announced = [...this.#unconfirmed];
      const running = await this.#relist();
      const givesUp = this.#confirmations >= MAX_CONFIRMATIONS;
      for (const id of announced) if (givesUp || running?.has(id) === false) this.#unconfirmed.delete(id);
    }
  }

  /** Tells the listener of every pod that differs from the last time. Resolves to the ids that have yet to exit. */
  async #relist(): Promise<Set<string> | undefined> {
    const { cri, listener } = this.#options;
    const lists = await Promise.all([cri.listSandboxes({}), cri.listContainers({})]).catch(() => undefined);
    if (lists === undefined) return undefined;
    const [{ items }, { containers }] = lists;
    const before = this.#seen;
    this.#seen = new Map(
      [...items, ...containers].map(({ id, labels, state }) => [
        id ?? '',
        { uid: labels?.[LABELS.uid] ?? '', state: state ?? 0 },
      ]),
    );
    for (const [id, { uid, state }] of [...before, ...this.#seen]) {
      if (before.get(id)?.state !== state || this.#seen.get(id)?.state !== state) listener.podChanged(uid);
    }
    const live = [
      ...items.filter(({ state }) => state === runtime.v1.PodSandboxState.SANDBOX_READY),
      ...containers.filter(({ state }) => state !== runtime.v1.ContainerState.CONTAINER_EXITED),
    ];
    return new Set(live.map(({ id }) => id ?? ''));
  }
}
