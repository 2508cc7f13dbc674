// What a supervisor and the agent of a host in another container, or on another machine, say to each other. The agent
// calls, over mutual TLS, so a host opens no port for it. The verbs are fixed, and none runs a command.
import { isIPv4 } from 'node:net';
import { PROCESS_NAMES } from '../cluster/spec.ts';
import type { HostOrder, RuledHost } from '../host/ruled-host.ts';
import { PROCESS_STATES } from '../host/supervised-process.ts';
import type { Identity } from '../pki/certificates.ts';

export const HUB_PORT = 6445;
/** It has dots and a node's name has none, so no node's serving certificate can hold it. */
export const HUB_NAME = 'supervisor.pinnace.internal';
export const HUB_IDENTITY: Identity = { user: 'supervisor', usages: ['server'], names: [HUB_NAME] };

/** For a host that is no node. A node's agent shows its kubelet's certificate. */
export const asHost = (name: string): Identity => ({ user: `pinnace:host:${name}`, usages: ['client'] });

export const REPORT_INTERVAL_MS = 1000;
/** Either side hangs up after this much silence. */
export const SILENCE_LIMIT_MS = 6000;
export const MAX_MESSAGE_BYTES = 1024 * 1024;

/** Packets that one host drops, as they come from or go to another. */
export interface Drop {
  readonly direction: 'in' | 'out';
  readonly peer: string;
  readonly percent: number;
}

export type Order = HostOrder | { readonly verb: 'drop'; readonly drops: readonly Drop[] };

export interface NumberedOrder {
  readonly id: number;
  readonly order: Order;
}

export interface Report extends Pick<RuledHost, 'power' | 'bootId' | 'processes'> {
  readonly address: string;
  /** The order that has just been carried out, or has failed. */
  readonly answer?: { readonly id: number; readonly error?: string };
}

const isOneOf = (choices: readonly string[], value: unknown): boolean => choices.some((choice) => choice === value);

/** Any node may send anything, and an address goes into other hosts' packet rules. */
export function parseReport(text: string): Report | undefined {
  try {
    const { address, power, bootId, processes, answer } = JSON.parse(text) as Report;
    const isSound =
      typeof address === 'string' &&
      isIPv4(address) &&
      isOneOf(['on', 'paused', 'off'], power) &&
      [bootId, answer?.error].every((word) => word === undefined || typeof word === 'string') &&
      processes.length <= PROCESS_NAMES.length &&
      processes.every(({ name, state }) => isOneOf(PROCESS_NAMES, name) && isOneOf(PROCESS_STATES, state));
    if (!isSound) return undefined;
    // A pid means nothing where the report arrives.
    return {
      address,
      power,
      bootId,
      answer,
      processes: processes.map(({ name, state }) => ({ name, state, pid: null })),
    };
  } catch {
    return undefined;
  }
}
