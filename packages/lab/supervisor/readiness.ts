import { get } from 'node:http';
import type { Node } from '#api/types';
import { UserError } from '#process/errors';
import { quoteLog } from '../host/log-file.ts';
import { poll } from '../host/poll.ts';
import type { SupervisedProcess } from '../host/supervised-process.ts';
import type { Progress } from '../programs/program.ts';
import type { LabHost } from './lab-host.ts';
import type { CrashListener, Lab } from './lab.ts';

/** How long one step of a start may take. A sound start takes seconds in all, but the machine may be busy. */
const STEP_LIMIT_MS = 90_000;
/** Each simulated node has its own keys and connection, so a thousand take a while. */
const LIMIT_PER_NODE_MS = 500;
const PROBE_LIMIT_MS = 5000;
const UNREADY_TAINTS = ['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable'];

export function answersReady(healthAddress: string, limitMs: number = PROBE_LIMIT_MS): Promise<boolean> {
  return new Promise((resolve) => {
    const request = get(`http://${healthAddress}/readyz`, { timeout: limitMs }, (response) => {
      resolve(response.resume().statusCode === 200);
    });
    request.on('timeout', () => request.destroy()).on('error', () => resolve(false));
  });
}

/** A Node that is Ready from an earlier boot says nothing about this one. */
export function takesPods({ spec, status }: Node, bootId: string | undefined, hasControllers: boolean): boolean {
  const isReady = status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
  const isTainted = hasControllers && (spec?.taints?.some(({ key }) => UNREADY_TAINTS.includes(key)) ?? false);
  return isReady && !isTainted && status?.nodeInfo?.bootID === bootId;
}

export async function withLog(problem: string, { logFile }: SupervisedProcess): Promise<UserError> {
  return new UserError(logFile ? `${problem}. The end of its log:\n${await quoteLog(logFile)}` : problem);
}

class Start {
  readonly #lab: Lab;
  readonly #hosts: readonly LabHost[];
  readonly #signal: AbortSignal;

  constructor(lab: Lab, hosts: readonly LabHost[], signal: AbortSignal) {
    this.#lab = lab;
    this.#hosts = hosts;
    this.#signal = signal;
  }

  /** One at a time: the processes start side by side, and need the processor more than the probes do. */
  async processes(hosts: readonly LabHost[]): Promise<void> {
    for (const host of hosts) {
      for (const process of host.agent?.processes ?? []) {
        const { name, healthAddress } = process.plan;
        if (!healthAddress) continue;
        const late = (): Promise<UserError> => withLog(`${host.name}/${name} did not become ready`, process);
        await this.#step(() => answersReady(healthAddress), late);
      }
    }
  }

  async defaultServiceAccount(): Promise<void> {
    const path = '/api/v1/namespaces/default/serviceaccounts/default';
    const late = async (): Promise<UserError> => new UserError(`${this.#lab.api.url}${path} did not appear`);
    await this.#step(async () => (await this.#lab.api.send('GET', path)).code === 200, late);
  }

  async nodes(hasControllers: boolean): Promise<void> {
    const awaited = new Map(this.#hosts.flatMap((host) => host.host.nodes.map(({ name }) => [name, host] as const)));
    const probe = async (): Promise<boolean> => {
      if (awaited.size === 0) return true;
      // A machine that has joined may read only its own node.
      const query = awaited.size === 1 ? `?fieldSelector=metadata.name=${[...awaited.keys()].join()}` : '';
      const { code, body } = await this.#lab.api.send('GET', `/api/v1/nodes${query}`);
      for (const node of code === 200 ? (JSON.parse(body) as { items: Node[] }).items : []) {
        const name = node.metadata.name ?? '';
        if (takesPods(node, awaited.get(name)?.bootId, hasControllers)) awaited.delete(name);
      }
      return awaited.size === 0;
    };
    await this.#step(probe, async () => {
      const [name, host] = [...awaited][0] ?? [];
      const kubelet = host?.agent?.process('kubelet');
      return kubelet ? withLog(`${name} did not become Ready`, kubelet) : new UserError(`${name} is off`);
    });
  }

  async #step(probe: () => Promise<boolean>, late: () => Promise<UserError>): Promise<void> {
    const { clock } = this.#lab.options;
    const deadlineMs = clock.monotonicMs() + STEP_LIMIT_MS + LIMIT_PER_NODE_MS * this.#lab.spec.nodes.length;
    await poll(clock, this.#signal, async () => {
      if (await probe()) return true;
      if (clock.monotonicMs() > deadlineMs) throw await late();
      return false;
    });
  }
}

/** Boots the hosts side by side and returns once they can run pods. A crash on the way is a failure, not a retry. */
export async function bootUntilReady(lab: Lab, hosts: readonly LabHost[], progress: Progress): Promise<void> {
  const failed = new AbortController();
  const signal = AbortSignal.any([failed.signal, lab.options.signal]);
  const onCrash: CrashListener = (name, process, how) => {
    if (!hosts.some((host) => host.name === name)) return;
    void withLog(`${name}/${process.plan.name} ${how}`, process).then((error) => failed.abort(error));
  };
  lab.crashListeners.add(onCrash);
  try {
    // Every boot must have ended before a failure is passed on, or it would go on behind the clean-up's back.
    await Promise.all(hosts.map((host) => lab.boot(host, signal).catch((error: unknown) => failed.abort(error))));
    signal.throwIfAborted();
    const start = new Start(lab, hosts, signal);
    const hasControllers = !lab.spec.without.includes('controller-manager');
    const nodeHosts = hosts.filter(({ host }) => host.nodes.length > 0);
    await start.processes(hosts.filter((host) => !nodeHosts.includes(host)));
    if (!lab.spec.machine?.server) {
      if (hasControllers) await start.defaultServiceAccount();
      progress('The control plane is ready');
    }
    await start.processes(nodeHosts);
    await start.nodes(hasControllers);
  } finally {
    lab.crashListeners.delete(onCrash);
  }
}
