import { status } from '@grpc/grpc-js';
import type { Pod } from '#api/types';
import type { Clock } from '#process/clock';
import { runtime } from '#rpc/generated/cri';
import { watchContainerd } from './containerd-events.ts';
import { type CriClient, CriError, unlessGone } from './cri-client.ts';
import {
  type CommandResult,
  CommandTimeout,
  type ContainerConfig,
  type ContainerLimits,
  type Image,
  LABELS,
  latestFirst,
  type Observed,
  type PodIdentity,
  type RegistryLogin,
  type Run,
  type Runtime,
  type RuntimeListener,
  type RunUsage,
  type Sandbox,
  type SandboxConfig,
  type StreamChoice,
} from './runtime.ts';

const VERSION_LIMIT_MS = 10_000;
/** What a call may take beyond the time that it was told to wait. */
const SLACK_MS = 60_000;
const UNTIMED_LIMIT_MS = 24 * 3_600_000;

const RUN_STATES = ['created', 'running', 'exited', 'unknown'] as const;

const toMs = (nanoseconds: number | null | undefined): number => Math.floor(Number(nanoseconds ?? 0) / 1e6);

function toImage({ id, repoTags, repoDigests, size, uid, username }: runtime.v1.Image.$Properties): Image {
  const names = [...(repoDigests ?? []), ...(repoTags ?? [])];
  return { id: id ?? '', names, sizeBytes: Number(size), user: uid ? Number(uid.value) : username || 0 };
}

export class ContainerdRuntime implements Runtime {
  readonly #cri: CriClient;
  readonly #clock: Clock;

  constructor(cri: CriClient, clock: Clock) {
    this.#cri = cri;
    this.#clock = clock;
  }

  async version(): Promise<string> {
    const { runtimeName, runtimeVersion } = await this.#cri.version({}, { limitMs: VERSION_LIMIT_MS });
    return `${runtimeName}://${runtimeVersion.replace(/^v/, '')}`;
  }

  watch(listener: RuntimeListener, signal: AbortSignal): void {
    watchContainerd({ cri: this.#cri, clock: this.#clock, listener, signal });
  }

  async listPods(): Promise<PodIdentity[]> {
    const { items } = await this.#cri.listSandboxes({});
    return items.flatMap(({ labels }) => {
      const uid = labels?.[LABELS.uid];
      return uid ? { uid, name: labels[LABELS.name] ?? '', namespace: labels[LABELS.namespace] ?? '' } : [];
    });
  }

  async observe(pod: Pod): Promise<Observed> {
    const filter = { labelSelector: { [LABELS.uid]: pod.metadata.uid } };
    const [sandboxes, runs] = await Promise.all([
      this.#cri.listSandboxes({ filter }).then(({ items }) => Promise.all(items.map((item) => this.#sandbox(item)))),
      this.#cri
        .listContainers({ filter })
        .then(({ containers }) => Promise.all(containers.map((item) => this.#run(item)))),
    ]);
    return { sandboxes: sandboxes.flat().sort(latestFirst), runs: runs.flat().sort(latestFirst) };
  }

  /** Empty if it was removed since it was listed. */
  async #sandbox({ id, metadata }: runtime.v1.PodSandbox.$Properties): Promise<Sandbox[]> {
    const found = (await unlessGone(this.#cri.sandboxStatus({ id })))?.status;
    if (!id || !found) return [];
    const ready = found.state === runtime.v1.PodSandboxState.SANDBOX_READY;
    return [{ id, attempt: metadata?.attempt ?? 0, ready, ip: found.network?.ip ?? '' }];
  }

  async #run({ id, podSandboxId }: runtime.v1.Container.$Properties): Promise<Run[]> {
    const found = (await unlessGone(this.#cri.containerStatus({ id })))?.status;
    if (!id || !found) return [];
    const run: Run = {
      id,
      sandboxId: podSandboxId ?? '',
      name: found.metadata?.name ?? '',
      attempt: found.metadata?.attempt ?? 0,
      state: RUN_STATES[found.state ?? 0] ?? 'unknown',
      startedAtMs: toMs(found.startedAt),
      finishedAtMs: toMs(found.finishedAt),
      exitCode: found.exitCode ?? 0,
      reason: found.reason ?? '',
      message: found.message ?? '',
      image: found.image?.image ?? '',
      imageId: found.imageRef ?? '',
      annotations: found.annotations ?? {},
    };
    return [run];
  }

  async runSandbox(config: SandboxConfig): Promise<void> {
    await this.#cri.runSandbox({ config });
  }

  async stopSandbox(id: string): Promise<void> {
    await unlessGone(this.#cri.stopSandbox({ id }));
  }

  async removeSandbox(id: string): Promise<void> {
    await unlessGone(this.#cri.removeSandbox({ id }));
  }

  async createContainer(podSandboxId: string, config: ContainerConfig, sandboxConfig: SandboxConfig): Promise<string> {
    return (await this.#cri.createContainer({ podSandboxId, config, sandboxConfig })).id;
  }

  async startContainer(id: string): Promise<void> {
    await this.#cri.startContainer({ id });
  }

  async stopContainer(id: string, timeout: number): Promise<void> {
    await unlessGone(this.#cri.stopContainer({ id, timeout }, { limitMs: timeout * 1000 + SLACK_MS }));
  }

  async removeContainer(id: string): Promise<void> {
    await unlessGone(this.#cri.removeContainer({ id }));
  }

  async resizeContainer(id: string, linux: ContainerLimits): Promise<void> {
    await this.#cri.resize({ id, linux });
  }

  async reopenLog(id: string): Promise<void> {
    await this.#cri.reopenLog({ id });
  }

  async usage(): Promise<RunUsage[]> {
    const { stats } = await this.#cri.listStats({});
    return stats
      .filter(({ cpu }) => cpu?.usageCoreNanoSeconds)
      .map(({ attributes, cpu, memory, writableLayer }) => ({
        id: attributes?.id ?? '',
        podUid: attributes?.labels?.[LABELS.uid] ?? '',
        name: attributes?.metadata?.name ?? '',
        atMs: toMs(cpu?.timestamp),
        cpuNanoseconds: Number(cpu?.usageCoreNanoSeconds?.value ?? 0),
        workingSetBytes: Number(memory?.workingSetBytes?.value ?? 0),
        writableLayerBytes: Number(writableLayer?.usedBytes?.value ?? 0),
      }));
  }

  async runCommand(id: string, cmd: string[], timeout: number, signal?: AbortSignal): Promise<CommandResult> {
    const limitMs = timeout > 0 ? timeout * 1000 + SLACK_MS : UNTIMED_LIMIT_MS;
    try {
      const { exitCode, stdout, stderr } = await this.#cri.execSync({ id, cmd, timeout }, { limitMs, signal });
      return { exitCode, output: Buffer.concat([stdout, stderr].map((bytes) => Buffer.from(bytes))) };
    } catch (error) {
      const timedOut = error instanceof CriError && error.code === status.DEADLINE_EXCEEDED;
      throw timedOut ? new CommandTimeout(`command timed out: "${cmd.join(' ')}" timed out after ${timeout}s`) : error;
    }
  }

  async terminalUrl(id: string, cmd: string[], streams: StreamChoice): Promise<string> {
    const { url } = await (cmd.length > 0
      ? this.#cri.exec({ id, cmd, ...streams })
      : this.#cri.attach({ id, ...streams }));
    return url;
  }

  async portForwardUrl(id: string): Promise<string> {
    return (await this.#cri.portForward({ id })).url;
  }

  async findImage(name: string): Promise<Image | undefined> {
    const { image } = await this.#cri.imageStatus({ image: { image: name } });
    return image ? toImage(image) : undefined;
  }

  async listImages(): Promise<Image[]> {
    return (await this.#cri.listImages({})).images.map(toImage);
  }

  async pullImage(image: string, auth: RegistryLogin | undefined, signal: AbortSignal): Promise<string> {
    return (await this.#cri.pullImage({ image: { image }, auth }, { limitMs: UNTIMED_LIMIT_MS, signal })).id;
  }

  async removeImage(image: string): Promise<void> {
    await unlessGone(this.#cri.removeImage({ image: { image } }));
  }
}
