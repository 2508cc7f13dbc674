import { randomBytes } from 'node:crypto';
import type { Pod } from '#api/types';
import type { Cancel, Clock } from '#process/clock';
import { type Deferred, deferred } from '#process/deferred';
import {
  type CommandResult,
  type ContainerConfig,
  type Image,
  LABELS,
  latestFirst,
  type Observed,
  type PodIdentity,
  type Run,
  type Runtime,
  type RuntimeListener,
  type RunUsage,
  type Sandbox,
  type SandboxConfig,
} from './runtime.ts';
import { type Script, scriptOf } from './simulated-script.ts';

const KILLED_EXIT_CODE = 137;

interface SimulatedSandbox {
  readonly pod: PodIdentity;
  sandbox: Sandbox;
}

interface SimulatedContainer {
  readonly podUid: string;
  readonly exited: Deferred<void>;
  run: Run;
  script?: Script;
  /** The CPU time used up to a moment. */
  meter: { nanoseconds: number; atMs: number };
  cancelScriptedExit?: Cancel;
}

const newId = (): string => randomBytes(32).toString('hex');

function noProcess(): Promise<never> {
  return Promise.reject(new Error('this node is simulated, so its containers have no processes to reach'));
}

/** A runtime in memory. Every image is present, and a container does what its pod's annotations script. */
export class SimulatedRuntime implements Runtime {
  readonly #clock: Clock;
  readonly #allocateAddress: (taken: ReadonlySet<string>) => string;
  readonly #sandboxes = new Map<string, SimulatedSandbox>();
  readonly #containers = new Map<string, SimulatedContainer>();
  #listener: RuntimeListener | undefined;

  constructor(clock: Clock, allocateAddress: (taken: ReadonlySet<string>) => string) {
    this.#clock = clock;
    this.#allocateAddress = allocateAddress;
  }

  async version(): Promise<string> {
    return 'simulated://1';
  }

  watch(listener: RuntimeListener): void {
    this.#listener = listener;
  }

  async listPods(): Promise<PodIdentity[]> {
    return [...this.#sandboxes.values()].map(({ pod }) => pod);
  }

  async observe(pod: Pod): Promise<Observed> {
    const { uid } = pod.metadata;
    const sandboxes = [...this.#sandboxes.values()].filter((entry) => entry.pod.uid === uid);
    const containers = [...this.#containers.values()].filter(({ podUid }) => podUid === uid);
    for (const container of containers) this.#follow(container, scriptOf(pod, container.run.name));
    return {
      sandboxes: sandboxes.map(({ sandbox }) => sandbox).sort(latestFirst),
      runs: containers.map(({ run }) => run).sort(latestFirst),
    };
  }

  #follow(container: SimulatedContainer, script: Script): void {
    if (container.run.state !== 'running') return;
    container.meter = this.#readMeter(container);
    container.script = script;
    container.run = { ...container.run, heldUnready: !script.ready };
    container.cancelScriptedExit?.();
    if (script.exit === undefined) return;
    const { afterMs, code } = script.exit;
    const leftMs = container.run.startedAtMs + afterMs - this.#clock.nowMs();
    if (leftMs <= 0) this.#exit(container, code);
    else container.cancelScriptedExit = this.#clock.after(leftMs, () => this.#exit(container, code));
  }

  #readMeter({ meter, script }: SimulatedContainer): SimulatedContainer['meter'] {
    const atMs = this.#clock.nowMs();
    return { atMs, nanoseconds: meter.nanoseconds + (script?.cpuCores ?? 0) * (atMs - meter.atMs) * 1e6 };
  }

  #exit(container: SimulatedContainer, exitCode: number): void {
    if (container.run.state !== 'running') return;
    const reason = exitCode === 0 ? 'Completed' : 'Error';
    container.run = { ...container.run, state: 'exited', exitCode, reason, finishedAtMs: this.#clock.nowMs() };
    container.cancelScriptedExit?.();
    container.exited.resolve();
    this.#listener?.podChanged(container.podUid);
  }

  async runSandbox({ metadata, linux }: SandboxConfig): Promise<void> {
    const pod = { uid: metadata?.uid ?? '', name: metadata?.name ?? '', namespace: metadata?.namespace ?? '' };
    const taken = new Set([...this.#sandboxes.values()].map(({ sandbox }) => sandbox.ip));
    const ip = linux?.securityContext?.namespaceOptions?.network ? '' : this.#allocateAddress(taken);
    const id = newId();
    this.#sandboxes.set(id, { pod, sandbox: { id, attempt: metadata?.attempt ?? 0, ready: true, ip } });
  }

  async stopSandbox(id: string): Promise<void> {
    const entry = this.#sandboxes.get(id);
    if (entry) entry.sandbox = { ...entry.sandbox, ready: false, ip: '' };
    for (const container of this.#containers.values()) {
      if (container.run.sandboxId === id) this.#exit(container, KILLED_EXIT_CODE);
    }
  }

  async removeSandbox(id: string): Promise<void> {
    this.#sandboxes.delete(id);
    for (const { run } of this.#containers.values()) if (run.sandboxId === id) this.#containers.delete(run.id);
  }

  async createContainer(sandboxId: string, { metadata, image, labels, annotations }: ContainerConfig): Promise<string> {
    const run: Run = {
      id: newId(),
      sandboxId,
      name: metadata?.name ?? '',
      attempt: metadata?.attempt ?? 0,
      state: 'created',
      startedAtMs: 0,
      finishedAtMs: 0,
      exitCode: 0,
      reason: '',
      message: '',
      image: image?.image ?? '',
      imageId: image?.image ?? '',
      annotations: annotations ?? {},
    };
    this.#containers.set(run.id, {
      podUid: labels?.[LABELS.uid] ?? '',
      run,
      exited: deferred(),
      meter: { nanoseconds: 0, atMs: 0 },
    });
    return run.id;
  }

  async startContainer(id: string): Promise<void> {
    const container = this.#containers.get(id);
    if (container) container.run = { ...container.run, state: 'running', startedAtMs: this.#clock.nowMs() };
  }

  async stopContainer(id: string, graceSeconds: number): Promise<void> {
    const container = this.#containers.get(id);
    if (container?.run.state !== 'running') return;
    const stopMs = container.script?.stopAfterMs ?? 0;
    const graceMs = graceSeconds * 1000;
    const exitCode = stopMs <= graceMs ? 0 : KILLED_EXIT_CODE;
    const cancel = this.#clock.after(Math.min(stopMs, graceMs), () => this.#exit(container, exitCode));
    await container.exited.promise;
    cancel();
  }

  async removeContainer(id: string): Promise<void> {
    this.#containers.delete(id);
  }

  async usage(): Promise<RunUsage[]> {
    const atMs = this.#clock.nowMs();
    const running = [...this.#containers.values()].filter(({ run }) => run.state === 'running');
    return running.map((container) => ({
      id: container.run.id,
      podUid: container.podUid,
      name: container.run.name,
      atMs,
      cpuNanoseconds: this.#readMeter(container).nanoseconds,
      workingSetBytes: container.script?.memoryBytes ?? 0,
      writableLayerBytes: 0,
    }));
  }

  async findImage(name: string): Promise<Image> {
    // Not root, so that `runAsNonRoot` holds nothing up.
    return { id: name, names: [name], sizeBytes: 0, user: 65_534 };
  }

  async listImages(): Promise<Image[]> {
    return [];
  }

  async pullImage(name: string): Promise<string> {
    return name;
  }

  async removeImage(): Promise<void> {}
  async resizeContainer(): Promise<void> {}
  async reopenLog(): Promise<void> {}

  readonly runCommand: () => Promise<CommandResult> = noProcess;
  readonly terminalUrl: () => Promise<string> = noProcess;
  readonly portForwardUrl: () => Promise<string> = noProcess;
}
