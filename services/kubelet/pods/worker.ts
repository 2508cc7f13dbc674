import { sameJson } from '#api/equal';
import { describeObject } from '#api/meta';
import { isPodFinished } from '#api/pod-state';
import type { Pod, PodStatus } from '#api/types';
import { deferred } from '#process/deferred';
import type { NodeContext } from '../context.ts';
import { recordAction } from '../metrics.ts';
import { PodMonitors } from '../probes/pod-monitors.ts';
import type { Observed, Run } from '../runtime/runtime.ts';
import type { ObjectWatches } from '../volumes/object-watches.ts';
import { PodVolumes } from '../volumes/pod-volumes.ts';
import { type Action, keyOf } from './actions.ts';
import { announceChanges, announceSetback } from './announcements.ts';
import { Executor } from './executor.ts';
import { membersOf } from './members.ts';
import { imageSwapEndsAtMs, isTornDown, planPod } from './plan.ts';
import { ReferencedObjects } from './referenced-objects.ts';
import { withRememberedRuns } from './remembered-runs.ts';
import type { Grant } from './resize.ts';
import { computeStatus } from './status.ts';
import { StatusWriter } from './status-writer.ts';
import { Tasks } from './tasks.ts';
import { mustEnd, type PendingResize, type PodView, type Verdict } from './view.ts';

/** A pod that starts faster than this is reported once, as running, instead of step by step. */
const FIRST_REPORT_HOLD_MS = 30;

const DEADLINE_EXCEEDED: Verdict = {
  reason: 'DeadlineExceeded',
  message: 'Pod was active on the node longer than the specified deadline',
};

export interface WorkerOptions {
  readonly context: NodeContext;
  readonly watches: ObjectWatches;
  readonly runtimeName: string;
  /** Asks for `sync` to be called again. */
  readonly wake: () => void;
}

export interface SyncResult {
  readonly wakeAtMs: number | undefined;
  readonly isTornDown: boolean;
}

function deadlineOf({ spec, status }: Pod): number {
  if (spec.activeDeadlineSeconds === undefined || status.startTime === undefined) return Infinity;
  return Date.parse(status.startTime) + spec.activeDeadlineSeconds * 1000;
}

/** Looks after one pod: observe, plan, start the actions, report. It never waits for an action, only hears of its end. */
export class PodWorker {
  readonly #options: WorkerOptions;
  readonly #tasks: Tasks;
  readonly #volumes: PodVolumes;
  readonly #executor: Executor;
  readonly #monitors: PodMonitors;
  readonly #writer: StatusWriter;
  readonly #bornAtMs: number;
  #pod: Pod;
  #status: PodStatus | undefined;
  #observed: Observed = { sandboxes: [], runs: [] };
  #isObservationStale = true;
  #verdict: Verdict | undefined;
  #pendingResize: PendingResize | undefined;
  #endingSinceMs: number | undefined;
  #isUnmounted = false;
  #nextSync = deferred();

  constructor(pod: Pod, options: WorkerOptions) {
    const { context, watches, wake } = options;
    const objects = new ReferencedObjects(context.client, pod.metadata.namespace);
    this.#pod = pod;
    this.#options = options;
    this.#bornAtMs = context.clock.nowMs();
    this.#tasks = new Tasks(context.clock);
    this.#volumes = new PodVolumes({
      context,
      watches,
      objects,
      currentPod: () => this.#pod,
      onSourceChanged: () => this.hurry(),
    });
    this.#executor = new Executor(context, this.#volumes, objects);
    this.#monitors = new PodMonitors(context, wake);
    this.#writer = new StatusWriter(context, wake);
  }

  /** The pod, with the status last computed. Its conditions are the API's, since others write those too. */
  get pod(): Pod {
    const stored = this.#writer.record;
    const shared = stored && { conditions: stored.status.conditions, qosClass: stored.status.qosClass };
    const ending = stored &&
      isPodFinished(stored) && {
        phase: stored.status.phase,
        reason: stored.status.reason,
        message: stored.status.message,
      };
    return { ...this.#pod, status: { ...stored?.status, ...this.#status, ...shared, ...ending } };
  }

  get observed(): Observed {
    return this.#observed;
  }

  get verdict(): Verdict | undefined {
    return this.#verdict;
  }

  get pendingResize(): PendingResize | undefined {
    return this.#pendingResize;
  }

  get isEnding(): boolean {
    return this.#endingSinceMs !== undefined || this.#verdict !== undefined;
  }

  /** Resolves when the pod has next been looked at. */
  get nextSync(): Promise<void> {
    return this.#nextSync.promise;
  }

  /** `record` is where the status goes: the pod itself, a static pod's mirror, or nowhere. */
  update({ pod, pending }: Grant, record: Pod | undefined): void {
    const intent = ({ metadata, spec }: Pod): unknown => [metadata.labels, metadata.annotations, spec];
    const hasChanged = !sameJson(intent(pod), intent(this.#pod));
    this.#pod = pod;
    this.#pendingResize = pending;
    this.#writer.track(record);
    if (hasChanged) {
      this.#volumes.refreshDownwardApi();
      this.#tasks.hurry();
      this.#isObservationStale = true;
    }
    this.#options.wake();
  }

  observeAgain(): void {
    this.#isObservationStale = true;
    this.#options.wake();
  }

  /** Tries failed steps again without waiting out their back-off. */
  hurry(): void {
    if (this.#tasks.hurry()) this.#options.wake();
  }

  /** Stops the pod and marks it Failed. */
  fail(verdict: Verdict): void {
    if (this.isEnding) return;
    const { events, timeline } = this.#options.context;
    this.#verdict = verdict;
    events.warning(this.#pod, verdict.reason, verdict.message);
    const what = verdict.reason === 'Evicted' ? 'pod-evicted' : 'pod-failed';
    timeline.record({ what, object: describeObject(this.#pod), message: verdict.message });
    this.#options.wake();
  }

  /** Calls never overlap. */
  async sync(): Promise<SyncResult> {
    const view = await this.#look();
    const plan = planPod(view);
    for (const action of plan.actions) void this.#launch(action, view);
    const tornDown = mustEnd(view) && isTornDown(view);
    const reportAtMs = this.#report(view, tornDown);
    this.#nextSync.resolve();
    this.#nextSync = deferred();
    if (tornDown && !this.#isUnmounted) {
      await this.#volumes.unmount();
      this.#isUnmounted = true;
    }
    const wakeAtMs = Math.min(plan.wakeAtMs ?? Infinity, reportAtMs, this.isEnding ? Infinity : deadlineOf(this.pod));
    return { wakeAtMs: Number.isFinite(wakeAtMs) ? wakeAtMs : undefined, isTornDown: tornDown };
  }

  /** Removes all that is left of a pod that is torn down. */
  async erase(): Promise<void> {
    const { runtime, disk, network } = this.#options.context.machine;
    await network.forwardHostPorts(this.#pod, undefined);
    await Promise.all(this.#observed.sandboxes.map(({ id }) => runtime.removeSandbox(id)));
    await disk.removePod(this.#pod.metadata.uid);
  }

  async #look(): Promise<PodView> {
    // Taken first: an action that ends during the observation may not show in it, and must still count as under way.
    const busy = new Set(this.#tasks.busy);
    if (this.#isObservationStale) await this.#observe();
    const nowMs = this.#options.context.clock.nowMs();
    const { pod } = this;
    const sight = {
      pod,
      busy,
      sandboxes: this.#observed.sandboxes,
      runs: withRememberedRuns(this.#observed.runs, pod.status),
    };
    const view: PodView = {
      ...sight,
      nowMs,
      health: this.#monitors.follow(sight),
      setbacks: this.#tasks.setbacks,
      volumesMounted: this.#volumes.areMounted,
      stoppedSandboxes: this.#executor.stoppedSandboxes,
      resized: this.#executor.resized,
      pendingResize: this.#pendingResize,
      verdict: this.#verdict,
      endingSinceMs: this.#endingSinceMs,
    };
    if (!mustEnd(view)) {
      if (nowMs < deadlineOf(pod)) return view;
      this.fail(DEADLINE_EXCEEDED);
    }
    this.#endingSinceMs ??= nowMs;
    this.#executor.abandonStarts();
    return { ...view, verdict: this.#verdict, endingSinceMs: this.#endingSinceMs };
  }

  async #observe(): Promise<void> {
    this.#isObservationStale = false;
    try {
      const { sandboxes, runs } = await this.#options.context.machine.runtime.observe(this.#pod);
      this.#observed = { sandboxes, runs: await Promise.all(runs.map((run) => this.#withLastWords(run))) };
    } catch (error) {
      this.#isObservationStale = true;
      throw error;
    }
  }

  async #withLastWords(run: Run): Promise<Run> {
    if (run.state !== 'exited') return run;
    const known = this.#observed.runs.find(({ id, state }) => id === run.id && state === 'exited');
    if (known) return known;
    const policy = membersOf(this.#pod).find(({ container }) => container.name === run.name)?.container
      .terminationMessagePolicy;
    const orLastLogLines = policy === 'FallbackToLogsOnError' && run.exitCode !== 0;
    const words = await this.#options.context.machine.disk.terminationMessage(
      this.#pod.metadata.uid,
      run,
      orLastLogLines,
    );
    return { ...run, message: [run.message, words].filter(Boolean).join(': ') };
  }

  async #launch(action: Action, view: PodView): Promise<void> {
    const { clock } = this.#options.context;
    const setback = await this.#tasks.run(keyOf(action), () =>
      // The observation is stale before the action stops counting as under way.
      this.#executor
        .perform(action, view)
        .finally(() => (this.#isObservationStale ||= action.type !== 'mount-volumes')),
    );
    recordAction(action, setback === undefined, clock.nowMs() - view.nowMs);
    if (setback) announceSetback(this.#options.context, view.pod, action, setback);
    this.#options.wake();
  }

  /** Returns when to report again, if the report was held back. */
  #report(view: PodView, tornDown: boolean): number {
    const { context, runtimeName } = this.#options;
    const status = computeStatus(view, { hostIP: context.node.ip, runtimeName });
    announceChanges(context, view.pod, this.#status ?? view.pod.status, status);
    this.#status = status;
    const holdUntilMs = status.phase === 'Pending' ? this.#bornAtMs + FIRST_REPORT_HOLD_MS : imageSwapEndsAtMs(view);
    if (view.nowMs < holdUntilMs) return holdUntilMs;
    this.#writer.report(status, tornDown);
    return Infinity;
  }
}
