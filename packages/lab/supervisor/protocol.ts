// What the command line and a lab's supervisor say to each other. The socket is a file in a folder that only the
// cluster's owner can enter and that nodes do not see, and the supervisor has no address on the lab's network.
import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import type { NatsAccess } from '#process/timeline/nats';
import type { Answer, Fault, Power } from '#rpc/lab-verbs';
import type { ClusterFolder } from '../cluster/folder.ts';
import type { ClusterSpec, NodeSpec, ProcessName } from '../cluster/spec.ts';
import type { ProcessState } from '../host/supervised-process.ts';

export interface Status {
  readonly state: 'running' | 'stopped';
  readonly runtime: ClusterSpec['runtime'];
  readonly kubeconfig: string;
  readonly apiUrl: string | null;
  /** `ADDRESS:PORT` of each apiserver's gRPC door. */
  readonly apiservers: string[];
  readonly etcdServers: string[];
  readonly supervisorPid: number | null;
  readonly hosts: { name: string; address: string | null; state: Power; nodes: string[] }[];
  readonly processes: { host: string; name: ProcessName; pid: number | null; state: ProcessState }[];
  /** Each as the arguments of `pinnace chaos` that cause it. */
  readonly faults: string[];
}

export type { Answer, Fault, Power };

export interface Verbs {
  status(request: object): Promise<Status>;
  stop(request: { gracefully: boolean }): Promise<void>;
  /** Answers with a sentence that says what it did. */
  chaos(request: Fault): Promise<string>;
  /** Answers with the nodes that have the images now. */
  importImages(request: object): Promise<string[]>;
  timelineAccess(request: object): Promise<NatsAccess>;
  /** Starts the dashboard unless it runs, and answers with its link. */
  dashboard(request: { port?: number }): Promise<string>;
  addNode(request: NodeSpec): Promise<void>;
  removeNode(request: { name: string }): Promise<void>;
  /** Answers with how to run the command on the host. The caller runs it, as the caller has the terminal. */
  enter(request: { host: string; command: string[] }): Promise<{ command: string[]; path: string | undefined }>;
}

export interface Question {
  readonly verb: keyof Verbs;
  readonly request: object;
}

/** What a supervisor tells the `up` that started it. */
export type StartReport = { readonly progress: string } | Answer;

export const lockFile = (folder: ClusterFolder): string => join(folder.supervisor, 'lock');
/** For systemd. It may outlive its process, so nothing else relies on it. */
export const pidFile = (folder: ClusterFolder): string => join(folder.supervisor, 'pid');
export const supervisorLog = (folder: ClusterFolder): string => join(folder.supervisor, 'supervisor.log');

/** A socket's path may have only 107 bytes, so this one goes through a descriptor of its folder. */
export async function withSocketPath<T>(folder: ClusterFolder, use: (path: string) => Promise<T>): Promise<T> {
  const descriptor = openSync(folder.supervisor, 'r');
  try {
    return await use(`/proc/self/fd/${descriptor}/socket`);
  } finally {
    closeSync(descriptor);
  }
}
