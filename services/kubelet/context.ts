import type { Service } from '#api/types';
import type { EventRecorder } from '#client/events';
import type { WatchContext } from '#client/watcher';
import type { Timeline } from '#process/timeline/record';
import type { Machine } from './machine/machine.ts';
import type { Image } from './runtime/runtime.ts';

/** A node's CPU and memory, as quantities. */
export interface Budget {
  readonly cpu: string;
  readonly memory: string;
}

/** What the flags say of one node. */
export interface NodeSettings {
  readonly name: string;
  readonly ip: string;
  readonly budget: Budget;
  readonly maxPods: number;
  readonly clusterDns: string[];
  readonly clusterDomain: string;
  readonly cgroupRoot: string;
  readonly rootDir: string;
}

/** What every part of one node's kubelet is handed. */
export interface NodeContext extends WatchContext {
  readonly node: NodeSettings;
  readonly machine: Machine;
  readonly events: EventRecorder;
  readonly timeline: Timeline;
  /** The Services that containers are told of in their environment. */
  readonly services: () => Service[];
  /** Hears of each image that a pull has added to the node. */
  readonly onImagePulled: (image: Image) => Promise<void>;
}
