import { Counter, Gauge } from 'prom-client';
import { hasReason } from '#api/errors';
import { Pod } from '#api/kinds';
import { describeObject, keyOf, refOfKey } from '#api/meta';
import { toTime } from '#api/time';
import type { Cache } from '#client/cache';
import { EventRecorder } from '#client/events';
import { Informers } from '#client/informers';
import type { WatchContext } from '#client/watcher';
import { type Backoff, backoffMs } from '#process/backoff';
import { sleep } from '#process/clock';
import { messageOf } from '#process/errors';
import type { Timeline } from '#process/timeline/record';
import { sendBinding } from './binding.ts';
import type { Placement } from './cluster/node-state.ts';
import { feedPlanner, watchObjects } from './feed.ts';
import type { Prerequisite, Profile } from './framework/plugin.ts';
import { type Decision, Planner } from './planner.ts';
import { UnschedulableReporter } from './reporter.ts';

/** Past this many unfinished decisions, pods wait in the queue. */
const MAX_DECISIONS_IN_FLIGHT = 512;
/** Between turns, writes go out and news comes in. */
const MAX_TURN_MS = 10;
const RETRY: Backoff = { firstMs: 50, maxMs: 10_000 };

const decisions = new Counter({ name: 'scheduler_decisions_total', help: 'Decisions taken', labelNames: ['action'] });
const pendingPods = new Gauge({ name: 'scheduler_pending_pods', help: 'Pods that are not bound yet' });

export interface SchedulerContext extends WatchContext {
  readonly timeline: Timeline;
}

/** Carries out the planner's decisions, many at a time, for one term as leader. */
export class Scheduler {
  readonly #context: SchedulerContext;
  readonly #informers: Informers;
  readonly #pods: Cache<Pod>;
  readonly #planner: Planner;
  readonly #events: EventRecorder;
  readonly #reporter: UnschedulableReporter;
  /** Failures in a row, by the pod's uid. */
  readonly #failures = new Map<string, number>();
  #inFlight = 0;
  #isTurnScheduled = false;

  constructor(context: SchedulerContext, schedulerName: string, profile: Profile) {
    this.#context = context;
    this.#informers = new Informers(context);
    this.#pods = this.#informers.of(Pod);
    this.#events = new EventRecorder(context, { component: schedulerName });
    this.#reporter = new UnschedulableReporter(context, this.#pods, this.#events);
    const onWork = (): void => this.#scheduleTurn();
    this.#planner = new Planner({ schedulerName, profile, onWork, ...watchObjects(this.#informers) });
    this.#pods.onChange((now, before) => now ?? this.#failures.delete(before?.metadata.uid ?? ''));
  }

  start(): Promise<void> {
    return feedPlanner(this.#informers, this.#planner);
  }

  #scheduleTurn(): void {
    if (this.#isTurnScheduled) return;
    this.#isTurnScheduled = true;
    setImmediate(() => {
      this.#isTurnScheduled = false;
      this.#takeTurn();
    });
  }

  #takeTurn(): void {
    const { clock, signal } = this.#context;
    const endMs = clock.monotonicMs() + MAX_TURN_MS;
    pendingPods.set(this.#planner.pendingCount);
    while (!signal.aborted && this.#inFlight < MAX_DECISIONS_IN_FLIGHT) {
      if (clock.monotonicMs() > endMs) return this.#scheduleTurn();
      const decision = this.#planner.next();
      if (!decision) return;
      decisions.inc({ action: decision.action });
      void this.#attempt(decision);
    }
  }

  async #attempt(decision: Decision): Promise<void> {
    this.#inFlight++;
    try {
      await this.#carryOut(decision);
    } catch (error) {
      void this.#retryLater(decision, error);
    }
    this.#inFlight--;
    this.#scheduleTurn();
  }

  async #carryOut(decision: Decision): Promise<unknown> {
    const { pod } = decision;
    switch (decision.action) {
      case 'bind':
        return this.#bind(pod, decision.nodeName, decision.why);
      case 'prepare':
        return Promise.all(decision.prerequisites.map((prerequisite) => this.#prepare(pod, prerequisite)));
      case 'preempt':
        this.#reporter.report(pod, decision.why, decision.nodeName);
        return Promise.all(decision.victims.map((victim) => this.#evict(victim, pod)));
      case 'wait':
        return this.#reporter.report(pod, decision.why);
    }
  }

  async #bind(pod: Pod, nodeName: string, why: string): Promise<void> {
    const { timeline } = this.#context;
    this.#reporter.withdraw(pod);
    const isUnbound = (): boolean => this.#planner.isBinding(pod.metadata.uid);
    if (!(await sendBinding(this.#context, pod, nodeName, isUnbound))) return;
    this.#events.normal(pod, 'Scheduled', `Successfully assigned ${keyOf(pod.metadata)} to ${nodeName}`);
    const message = `bound to ${nodeName}: ${why}`;
    timeline.record({ what: 'pod-bound', object: describeObject(pod), message, details: { node: nodeName } });
  }

  async #prepare(pod: Pod, { waitingFor, write }: Prerequisite): Promise<void> {
    if (!write) return;
    this.#events.normal(pod, 'WaitingForVolume', `Waiting for ${waitingFor}`);
    await this.#context.client.patch(write.kind, write.ref, write.patch);
  }

  /** The condition comes first, so that a Job can tell the preemption from a failure of its own. */
  async #evict({ key, uid, nodeName, isTerminating }: Placement, preemptor: Pod): Promise<void> {
    const { client, clock, timeline } = this.#context;
    const victim = this.#pods.get(key);
    if (isTerminating || victim?.metadata.uid !== uid) return;
    const condition = {
      type: 'DisruptionTarget',
      status: 'True',
      reason: 'PreemptionByScheduler',
      message: `${preemptor.spec.schedulerName}: preempting to accommodate a higher priority pod`,
      lastTransitionTime: toTime(clock.nowMs()),
    };
    const patch = { metadata: { uid }, status: { conditions: [condition] } };
    await client.patch(Pod, refOfKey(key), patch, { type: 'strategic', subresource: 'status' });
    await client.delete(Pod, victim.metadata);
    const message = `Preempted by pod ${keyOf(preemptor.metadata)} on node ${nodeName}`;
    this.#events.normal(victim, 'Preempted', message);
    timeline.record({ what: 'pod-evicted', object: describeObject(victim), cause: describeObject(preemptor), message });
  }

  async #retryLater({ pod, action }: Decision, error: unknown): Promise<void> {
    const { clock, log, signal } = this.#context;
    const { uid } = pod.metadata;
    const failures = (this.#failures.get(uid) ?? 0) + 1;
    if (this.#pods.get(pod.metadata)?.metadata.uid === uid) this.#failures.set(uid, failures);
    const isRace = hasReason(error, 'Conflict', 'NotFound');
    log[isRace ? 'debug' : 'warn'](`cannot ${action} ${describeObject(pod)}: ${messageOf(error)}`);
    if (!isRace) this.#events.warning(pod, 'FailedScheduling', `${action} failed: ${messageOf(error)}`);
    do await sleep(clock, backoffMs(RETRY, failures), signal);
    while (!signal.aborted && !(await this.#catchUp()));
    // A later decision to bind the pod stands, whatever became of this one.
    if (action === 'bind' || !this.#planner.isBinding(uid)) this.#planner.retry(uid);
  }

  /** A refused binding may mean that the pod is bound already, so its room is kept until the cache is current. */
  #catchUp(): Promise<boolean> {
    return this.#informers.showWrite(Pod, undefined).then(
      () => true,
      () => false,
    );
  }
}
