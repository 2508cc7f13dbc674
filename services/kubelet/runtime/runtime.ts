import type { Pod } from '#api/types';
import type { runtime } from '#rpc/generated/cri';

export type SandboxConfig = runtime.v1.PodSandboxConfig.$Properties;
export type ContainerConfig = runtime.v1.ContainerConfig.$Properties;
export type ContainerLimits = runtime.v1.LinuxContainerResources.$Properties;
export type RegistryLogin = runtime.v1.AuthConfig.$Properties;

/** Labels on sandboxes and containers. Tools such as crictl know these names. */
export const LABELS = {
  uid: 'io.kubernetes.pod.uid',
  name: 'io.kubernetes.pod.name',
  namespace: 'io.kubernetes.pod.namespace',
  container: 'io.kubernetes.container.name',
} as const;

/** The namespaces and address that a pod's containers share. */
export interface Sandbox {
  readonly id: string;
  readonly attempt: number;
  readonly ready: boolean;
  /** Empty on the host's network, and once the sandbox has been stopped. */
  readonly ip: string;
}

/** One life of one of a pod's containers. A restart is a new run with the next attempt. */
export interface Run {
  readonly id: string;
  readonly sandboxId: string;
  readonly name: string;
  readonly attempt: number;
  readonly state: 'created' | 'running' | 'exited' | 'unknown';
  readonly startedAtMs: number;
  readonly finishedAtMs: number;
  readonly exitCode: number;
  readonly reason: string;
  readonly message: string;
  readonly image: string;
  readonly imageId: string;
  /** What the kubelet wrote on the run when creating it, which is how it remembers across its own restarts. */
  readonly annotations: Readonly<Record<string, string>>;
  /** Only a simulated container can say this of itself. */
  readonly heldUnready?: boolean;
}

/** What the runtime holds for one pod. Both lists have the latest attempt first. */
export interface Observed {
  readonly sandboxes: readonly Sandbox[];
  readonly runs: readonly Run[];
}

export interface PodIdentity {
  readonly uid: string;
  readonly name: string;
  readonly namespace: string;
}

export interface Image {
  readonly id: string;
  readonly names: readonly string[];
  readonly sizeBytes: number;
  /** Whom the image runs as, unless the pod says otherwise. */
  readonly user: number | string;
}

export interface CommandResult {
  readonly exitCode: number;
  readonly output: Buffer;
}

export interface RunUsage {
  readonly id: string;
  readonly podUid: string;
  readonly name: string;
  readonly atMs: number;
  /** CPU time used since the run began. */
  readonly cpuNanoseconds: number;
  readonly workingSetBytes: number;
  readonly writableLayerBytes: number;
}

export interface StreamChoice {
  readonly stdin: boolean;
  readonly stdout: boolean;
  readonly stderr: boolean;
  readonly tty: boolean;
}

export interface RuntimeListener {
  /** A hint to observe this pod again. Hints may be spurious. */
  podChanged(uid: string): void;
  imageAdded(): void;
  /** A hint that the runtime may be down. */
  disconnected(): void;
}

/** What runs containers: containerd, or the simulation. Stopping or removing what is already gone succeeds. */
export interface Runtime {
  /** Such as `containerd://1.7.24`. It fails while the runtime is down. */
  version(): Promise<string>;
  /** Reports changes until `signal` aborts. */
  watch(listener: RuntimeListener, signal: AbortSignal): void;
  listPods(): Promise<PodIdentity[]>;
  observe(pod: Pod): Promise<Observed>;

  runSandbox(config: SandboxConfig): Promise<void>;
  /** Kills what still runs in it, and gives its address back. */
  stopSandbox(id: string): Promise<void>;
  removeSandbox(id: string): Promise<void>;

  createContainer(sandboxId: string, config: ContainerConfig, sandbox: SandboxConfig): Promise<string>;
  startContainer(id: string): Promise<void>;
  /** Sends the stop signal, and SIGKILL after the grace. Resolves when the container has exited. */
  stopContainer(id: string, graceSeconds: number): Promise<void>;
  removeContainer(id: string): Promise<void>;
  resizeContainer(id: string, limits: ContainerLimits): Promise<void>;
  reopenLog(id: string): Promise<void>;
  usage(): Promise<RunUsage[]>;

  /** The command is killed at the timeout, unless that is zero. */
  runCommand(id: string, command: string[], timeoutSeconds: number, signal?: AbortSignal): Promise<CommandResult>;
  /** Where to open a SPDY connection to a new command or, without one, to the container's main process. */
  terminalUrl(id: string, command: string[], streams: StreamChoice): Promise<string>;
  portForwardUrl(sandboxId: string): Promise<string>;

  findImage(name: string): Promise<Image | undefined>;
  listImages(): Promise<Image[]>;
  /** Resolves to the image's id. */
  pullImage(name: string, login: RegistryLogin | undefined, signal: AbortSignal): Promise<string>;
  removeImage(id: string): Promise<void>;
}

export const latestFirst = (a: { attempt: number }, b: { attempt: number }): number => b.attempt - a.attempt;

/** A command in a container was killed for outlasting its timeout. */
export class CommandTimeout extends Error {}
