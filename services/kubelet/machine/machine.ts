import type { Pod } from '#api/types';
import type { Handler, HandlerTarget, Outcome } from '../probes/handlers.ts';
import type { Run, Runtime } from '../runtime/runtime.ts';
import type { VolumeContent } from '../volumes/content.ts';

export interface Resolver {
  readonly servers: string[];
  readonly searches: string[];
  readonly options: string[];
}

export interface MachineFacts {
  readonly isSimulated: boolean;
  readonly bootId: string;
  readonly kernelVersion: string;
  readonly osImage: string;
  readonly hasCgroupV2: boolean;
  readonly diskBytes: number;
  /** The node's own resolv.conf. */
  readonly resolver: Resolver;
  /** The text of the node's own /etc/hosts. */
  readonly hostsFile: string;
}

export interface PodNetwork {
  /** Whether a new sandbox would get an address. */
  readonly isReady: boolean;
  /** Gives new sandboxes their addresses from this range. Repeating it costs nothing. */
  configure(podCidr: string | undefined): Promise<void>;
  /** Leads the pod's host ports to `podIP`, or nowhere without one. Repeating it costs nothing. */
  forwardHostPorts(pod: Pod, podIP: string | undefined): Promise<void>;
}

/** The files that the node keeps for its pods. Paths are the node's, for mounting into containers. */
export interface PodDisk {
  /** Makes or updates a volume, and resolves to its path. */
  mountVolume(pod: Pod, name: string, content: VolumeContent): Promise<string>;
  /** Resolves to a path that shows `subPath` of a volume, and that no container can point elsewhere. */
  bindSubPath(pod: Pod, volumePath: string, subPath: string, mountName: string): Promise<string>;
  writeHostsFile(pod: Pod, text: string): Promise<string>;
  logDirectory(podUid: string): string;
  /** Makes the place for a run's log, and resolves to the file in which it may leave a termination message. */
  prepareRun(podUid: string, name: string, attempt: number): Promise<string>;
  terminationMessage(podUid: string, run: Run, orLastLogLines: boolean): Promise<string>;
  removeRun(podUid: string, run: Run): Promise<void>;
  /** Removes what the pod's volumes hold, and keeps its logs. */
  unmountVolumes(podUid: string): Promise<void>;
  removePod(podUid: string): Promise<void>;
  listPodUids(): Promise<string[]>;
  /** Bytes on disk: each volume's by its name, and the logs'. */
  usage(podUid: string): Promise<{ volumeBytes: Map<string, number>; logBytes: number }>;
}

/** What a node uses of its budget. */
export interface MachineUsage {
  readonly cpuNanoseconds: number;
  readonly workingSetBytes: number;
  readonly diskAvailableBytes: number;
}

/** All that the kubelet touches outside the API. There is a real one and a simulated one, and the rest is the same. */
export interface Machine {
  readonly facts: MachineFacts;
  readonly runtime: Runtime;
  readonly network: PodNetwork;
  readonly disk: PodDisk;
  /** Carries out a probe or a hook. A timeout of zero is none. */
  runHandler(handler: Handler, target: HandlerTarget, timeoutSeconds: number, signal: AbortSignal): Promise<Outcome>;
  usage(): Promise<MachineUsage>;
}
