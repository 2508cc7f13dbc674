// What a lab's supervisor and its dashboard share: a folder with three files, and the two verbs of one socket.

/** The supervisor's socket, which takes `DashboardVerbs` and no others. */
export const VERBS_SOCKET = 'supervisor.sock';
/** The dashboard's socket, which the supervisor publishes on 127.0.0.1. */
export const PAGE_SOCKET = 'http.sock';
export const TOKEN_FILE = 'token';

export type Fault =
  | { readonly action: 'kill' | 'start' | 'pause' | 'resume'; readonly target: string }
  | { readonly action: 'partition'; readonly target: string; readonly peers: string[]; readonly oneWay: boolean }
  | { readonly action: 'loss'; readonly target: string; readonly percent: number }
  | { readonly action: 'heal'; readonly target?: string };

/** A connection carries one question, `{verb, request}` in JSON, and one of these back. */
export type Answer = { readonly result?: unknown } | { readonly error: string };

/** `unreachable` is a host in another container or on another machine, whose agent does not answer. */
export type Power = 'on' | 'paused' | 'off' | 'unreachable';

export interface LabState {
  readonly runtime: 'containerd' | 'simulated';
  readonly hosts: readonly {
    readonly name: string;
    readonly address: string | null;
    readonly state: Power;
    readonly nodes: readonly string[];
  }[];
  readonly processes: readonly { readonly host: string; readonly name: string; readonly state: string }[];
  /** Each as the arguments of `pinnace chaos` that cause it. */
  readonly faults: readonly string[];
  /** The hosts whose etcd last said that it leads. A member that is cut off says so until it notices. */
  readonly etcdLeaders: readonly string[];
}

export interface DashboardVerbs {
  state(request: object): Promise<LabState>;
  /** Answers with a sentence that says what it did. */
  chaos(request: Fault): Promise<string>;
}
