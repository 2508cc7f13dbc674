import { describeObject } from '#api/meta';
import type { Pod } from '#api/types';
import { containerConfigOf } from '../containers/container-config.ts';
import { PodImages } from '../containers/images.ts';
import { limitsOf } from '../containers/limits.ts';
import { sandboxConfigOf } from '../containers/sandbox-config.ts';
import type { NodeContext } from '../context.ts';
import { hookSucceeded } from '../probes/handlers.ts';
import type { Run, Sandbox } from '../runtime/runtime.ts';
import type { PodVolumes } from '../volumes/pod-volumes.ts';
import type { Action, StartContainer, StopContainer } from './actions.ts';
import { fieldPathOf, type Member, membersOf } from './members.ts';
import type { ReferencedObjects } from './referenced-objects.ts';
import { resourcesNote } from './run-notes.ts';
import { failingAs, StepError } from './setback.ts';
import { gracePeriodOf, podIPOf, type PodView } from './view.ts';

/** What a container still gets after its preStop hook, or the containers before it, have used up the grace period. */
const MIN_GRACE_SECONDS = 2;

/** Carries out one pod's actions. It decides nothing. */
export class Executor {
  readonly stoppedSandboxes = new Set<string>();
  readonly resized = new Map<string, string>();
  readonly #context: NodeContext;
  readonly #volumes: PodVolumes;
  readonly #objects: ReferencedObjects;
  readonly #images: PodImages;
  readonly #ending = new AbortController();
  /** The runs whose preStop hook has been called. A second, shorter stop must not call it again. */
  readonly #stopping = new Set<string>();

  constructor(context: NodeContext, volumes: PodVolumes, objects: ReferencedObjects) {
    this.#context = context;
    this.#volumes = volumes;
    this.#objects = objects;
    this.#images = new PodImages(context, objects);
  }

  /** Cuts short the pulls and postStart hooks that are under way. */
  abandonStarts(): void {
    this.#ending.abort();
  }

  async perform(action: Action, view: PodView): Promise<void> {
    const { runtime } = this.#context.machine;
    switch (action.type) {
      case 'mount-volumes':
        return this.#volumes.mount();
      case 'run-sandbox':
        return failingAs('FailedCreatePodSandBox', () => this.#runSandbox(view.pod, action.attempt));
      case 'stop-sandbox':
        return failingAs('FailedKillPod', () => this.#stopSandbox(view.pod, action.sandbox));
      case 'remove-sandbox':
        return runtime.removeSandbox(action.sandbox.id);
      case 'start-container':
        return this.#start(action, view);
      case 'stop-container':
        return failingAs('FailedKillPod', () => this.#stop(action, view));
      case 'resize-container':
        return failingAs('ResizeError', () => this.#resize(view.pod, action.member, action.run));
      case 'remove-container':
        return this.#remove(view.pod, action.run);
    }
  }

  async #runSandbox(pod: Pod, attempt: number): Promise<void> {
    const { runtime, network } = this.#context.machine;
    if (!pod.spec.hostNetwork && !network.isReady)
      throw new StepError('NetworkNotReady', 'the node has no podCIDR yet');
    await runtime.runSandbox(sandboxConfigOf(pod, attempt, this.#context));
  }

  async #stopSandbox(pod: Pod, { id }: Sandbox): Promise<void> {
    const { runtime, network } = this.#context.machine;
    await network.forwardHostPorts(pod, undefined);
    await runtime.stopSandbox(id);
    this.stoppedSandboxes.add(id);
  }

  async #start({ member, sandbox, previous }: StartContainer, view: PodView): Promise<void> {
    const { machine, events, timeline, node } = this.#context;
    const { pod } = view;
    const { container } = member;
    const podIP = podIPOf(view, node.ip) ?? '';
    const image = await this.#images.ensure(pod, member, this.#ending.signal);
    const targetId = view.runs.find(({ name }) => name === container.targetContainerName)?.id;
    const launch = {
      pod,
      container,
      previous,
      image,
      podIP,
      targetId,
      volumes: this.#volumes.mounted,
      objects: this.#objects,
    };
    const config = await failingAs('CreateContainerConfigError', () => containerConfigOf(launch, this.#context));
    if (this.#ending.signal.aborted) return;
    const runId = await failingAs('CreateContainerError', async () => {
      await machine.network.forwardHostPorts(pod, sandbox.ip || undefined);
      return machine.runtime.createContainer(sandbox.id, config, sandboxConfigOf(pod, sandbox.attempt, this.#context));
    });
    events.normal(pod, 'Created', `Created container: ${container.name}`, fieldPathOf(member));
    await failingAs('RunContainerError', () => machine.runtime.startContainer(runId));
    events.normal(pod, 'Started', `Started container ${container.name}`, fieldPathOf(member));
    const message = `Container ${container.name} started on ${node.name}`;
    timeline.record({ what: 'container-started', object: describeObject(pod), message });
    await this.#afterStart(pod, member, runId, podIP);
  }

  async #afterStart(pod: Pod, member: Member, runId: string, podIP: string): Promise<void> {
    const { machine, events } = this.#context;
    const { container } = member;
    const hook = container.lifecycle?.postStart;
    if (hook === undefined) return;
    const outcome = await machine.runHandler(hook, { runId, container, podIP }, 0, this.#ending.signal);
    if (hookSucceeded(outcome) || this.#ending.signal.aborted) return;
    events.warning(pod, 'FailedPostStartHook', `PostStartHook failed: ${outcome.message}`, fieldPathOf(member));
    await machine.runtime.stopContainer(runId, gracePeriodOf(pod));
    throw new StepError('PostStartHookError', outcome.message);
  }

  async #stop({ run, why, graceSeconds, killAtMs }: StopContainer, view: PodView): Promise<void> {
    const { machine, events, clock, node, signal } = this.#context;
    const { pod } = view;
    const secondsLeft = (): number => Math.ceil((killAtMs - clock.nowMs()) / 1000);
    const member = membersOf(pod).find(({ container }) => container.name === run.name);
    if (member && !this.#stopping.has(run.id)) {
      this.#stopping.add(run.id);
      events.normal(pod, 'Killing', why, fieldPathOf(member));
      const hook = member.container.lifecycle?.preStop;
      const target = { runId: run.id, container: member.container, podIP: podIPOf(view, node.ip) ?? '' };
      const outcome =
        hook && secondsLeft() > 0 ? await machine.runHandler(hook, target, secondsLeft(), signal) : undefined;
      if (outcome && !hookSucceeded(outcome)) {
        events.warning(pod, 'FailedPreStopHook', `PreStopHook failed: ${outcome.message}`, fieldPathOf(member));
      }
    }
    await machine.runtime.stopContainer(run.id, Math.max(secondsLeft(), Math.min(graceSeconds, MIN_GRACE_SECONDS)));
  }

  async #resize(pod: Pod, { container }: Member, { id }: Run): Promise<void> {
    const { machine, node } = this.#context;
    await machine.runtime.resizeContainer(id, limitsOf(pod, container, node.budget, machine.facts.hasCgroupV2));
    this.resized.set(id, resourcesNote(container));
  }

  async #remove({ metadata }: Pod, run: Run): Promise<void> {
    const { runtime, disk } = this.#context.machine;
    await disk.removeRun(metadata.uid, run);
    await runtime.removeContainer(run.id);
    this.#stopping.delete(run.id);
    this.resized.delete(run.id);
  }
}
