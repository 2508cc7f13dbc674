// All that faults and images ask of a host. The host may be the supervisor's own, or have an agent somewhere else.
import { UserError } from '#process/errors';
import type { Power } from '#rpc/lab-verbs';
import type { ProcessName } from '../cluster/spec.ts';
import type { ProcessState } from './supervised-process.ts';

export type HostOrder =
  | { readonly verb: 'boot' | 'power-off' | 'pause' | 'resume' | 'import-images' }
  | {
      readonly verb: 'process';
      readonly process: string;
      readonly action: 'kill' | 'start' | 'pause' | 'resume' | 'heal';
    };

export interface ProcessReport {
  readonly name: ProcessName;
  readonly pid: number | null;
  readonly state: ProcessState;
}

export interface RuledHost {
  readonly name: string;
  readonly address: string | null;
  readonly nodes: readonly string[];
  readonly power: Power;
  /** That of the last boot, while the host is off. */
  readonly bootId: string | undefined;
  /** Its agent keeps its network in being while it is off, so the kernel there would still answer. */
  readonly isRemote: boolean;
  readonly processes: readonly ProcessReport[];
  obey(order: HostOrder): Promise<void>;
}

export function findHost<Host extends Pick<RuledHost, 'name' | 'nodes'>>(hosts: readonly Host[], name: string): Host {
  const found = hosts.find((host) => host.name === name);
  if (found) return found;
  const pool = hosts.find(({ nodes }) => nodes.includes(name))?.name;
  if (pool) throw new UserError(`${name} shares one process with the other simulated nodes of the host ${pool}`);
  throw new UserError(`this lab has no host "${name}". It has ${hosts.map((host) => host.name).join(', ')}`);
}
