import { findCondition, withCondition } from '#api/conditions';
import { Pod } from '#api/kinds';
import { describeObject, keyOf } from '#api/meta';
import type { Cache } from '#client/cache';
import type { EventRecorder } from '#client/events';
import type { WatchContext } from '#client/watcher';
import { WorkQueue } from '#client/work-queue';
import type { Timeline } from '#process/timeline/record';

const CONCURRENT_STATUS_WRITES = 8;

interface Report {
  readonly why: string;
  readonly nominatedNodeName: string | undefined;
}

/** Tells people why a pod has no node: in its status, an event and the timeline, once for each new reason. */
export class UnschedulableReporter {
  readonly #context: WatchContext & { readonly timeline: Timeline };
  readonly #pods: Cache<Pod>;
  readonly #events: EventRecorder;
  readonly #reports = new Map<string, Report>();
  readonly #queue: WorkQueue;

  constructor(context: WatchContext & { readonly timeline: Timeline }, pods: Cache<Pod>, events: EventRecorder) {
    this.#context = context;
    this.#pods = pods;
    this.#events = events;
    this.#queue = new WorkQueue({
      ...context,
      concurrency: CONCURRENT_STATUS_WRITES,
      backoff: { firstMs: 50, maxMs: 10_000 },
      work: (key) => this.#writeStatus(key),
    });
    this.#queue.start();
    pods.onChange((now, before) => {
      if (before && (!now || now.spec.nodeName)) this.withdraw(before);
    });
  }

  report(pod: Pod, why: string, nominatedNodeName?: string): void {
    const key = keyOf(pod.metadata);
    const before = this.#reports.get(key);
    this.#reports.set(key, { why, nominatedNodeName });
    this.#queue.mark(key);
    if (before?.why === why) return;
    this.#events.warning(pod, 'FailedScheduling', why);
    this.#context.timeline.record({ what: 'pod-unschedulable', object: describeObject(pod), message: why });
  }

  withdraw(pod: Pod): void {
    if (this.#reports.size > 0) this.#reports.delete(keyOf(pod.metadata));
  }

  /** The cached pod's version is a precondition, so this never lands on top of a binding. */
  async #writeStatus(key: string): Promise<void> {
    const { client, clock } = this.#context;
    const [pod, report] = [this.#pods.get(key), this.#reports.get(key)];
    if (!pod || !report) return;
    const { why: message, nominatedNodeName } = report;
    const shown = findCondition(pod.status.conditions, 'PodScheduled');
    if (shown?.message === message && pod.status.nominatedNodeName === nominatedNodeName) return;
    const { generation: observedGeneration } = pod.metadata;
    const condition = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message, observedGeneration };
    const conditions = withCondition(pod.status.conditions, condition, clock.nowMs());
    await client.updateStatus(Pod, pod, { ...pod.status, conditions, nominatedNodeName });
  }
}
