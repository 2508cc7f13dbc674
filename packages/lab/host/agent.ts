import { createReadStream, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Clock } from '#process/clock';
import type { ProcessName } from '../cluster/spec.ts';
import type { HostPlan, ProcessPlan } from '../plan/plan.ts';
import { CONTAINERD_SOCKET } from '../plan/processes/containerd.ts';
import type { Enclosure } from './enclosure.ts';
import { poll } from './poll.ts';
import { run } from './run.ts';
import { SupervisedProcess } from './supervised-process.ts';

/** Those who need a process stop before it, so that a leader can still hand back its Lease. */
const STOP_ORDER: readonly (readonly ProcessName[])[] = [
  ['scheduler', 'controller-manager', 'kubelet', 'kube-proxy', 'dashboard'],
  ['apiserver', 'containerd'],
  ['etcd', 'nats'],
];

const IMPORT_COMMAND = ['ctr', `--address=${CONTAINERD_SOCKET}`, '--namespace=k8s.io', 'images', 'import', '-'];
const PROXY_VARIABLE = /^(https?|no)_proxy$/i;

export interface AgentOptions {
  readonly plan: HostPlan;
  readonly enclosure: Enclosure;
  /** The host's folder, as the agent sees it. */
  readonly folder: string;
  /** `files` is the folder's `logs/`, and `inherit` wherever the agent's own output goes. */
  readonly logs: 'files' | 'inherit';
  /** The processes get its PATH, and containerd, which pulls images, also gets its proxy settings. */
  readonly env: NodeJS.ProcessEnv;
  readonly clock: Clock;
  readonly onCrash: (process: SupervisedProcess, how: string) => void;
}

function environmentOf(name: ProcessName, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const isPassed = (key: string): boolean => key === 'PATH' || (name === 'containerd' && PROXY_VARIABLE.test(key));
  return Object.fromEntries(Object.entries(env).filter(([key]) => isPassed(key)));
}

/**
 * Runs the processes of one host for one boot. In a container it is the main process. On one machine the supervisor
 * holds every host's agent, and reaches in through the host's enclosure, which saves a Node process for each host.
 */
export class HostAgent {
  readonly processes: SupervisedProcess[] = [];
  readonly enclosure: Enclosure;
  readonly #options: AgentOptions;

  constructor(options: AgentOptions) {
    const { plan, enclosure, folder } = options;
    for (const name of ['logs', 'imported']) mkdirSync(join(folder, name), { recursive: true, mode: 0o700 });
    this.#options = options;
    this.enclosure = enclosure;
    for (const processPlan of plan.processes) this.add(processPlan);
  }

  /** The process is not started yet. */
  add(plan: ProcessPlan): SupervisedProcess {
    const { enclosure, folder, logs, env, clock, onCrash } = this.#options;
    const process: SupervisedProcess = new SupervisedProcess({
      plan,
      enclosure,
      env: { ...environmentOf(plan.name, env), ...plan.env },
      logFile: logs === 'files' ? join(folder, 'logs', `${plan.name}.log`) : undefined,
      clock,
      onCrash: (how) => onCrash(process, how),
    });
    this.processes.push(process);
    return process;
  }

  process(name: string): SupervisedProcess | undefined {
    return this.processes.find(({ plan }) => plan.name === name);
  }

  /** Each process waits by itself for those that it needs. Only the kubelet is held back, until the images are in. */
  async start(images: readonly string[], signal: AbortSignal): Promise<void> {
    for (const process of this.processes) if (process.plan.name !== 'kubelet') process.start();
    await this.importImages(images, signal);
    this.process('kubelet')?.start();
  }

  /** Imports the archives that this host has not had yet, which it tells by their file names. */
  async importImages(archives: readonly string[], signal: AbortSignal): Promise<void> {
    const { folder, enclosure, env, clock } = this.#options;
    const containerd = this.process('containerd');
    if (!containerd) return;
    for (const archive of archives) {
      const receipt = join(folder, 'imported', basename(archive));
      if (existsSync(receipt)) continue;
      await poll(clock, signal, () => existsSync(`/proc/${containerd.pid}/root${CONTAINERD_SOCKET}`));
      await run(enclosure.enter(IMPORT_COMMAND), { PATH: env.PATH }, createReadStream(archive));
      writeFileSync(receipt, '');
    }
  }

  /** Has the processes read their certificates again. etcd does so for every handshake, and containerd has none. */
  reload(): void {
    for (const process of this.processes) {
      if (!['etcd', 'containerd'].includes(process.plan.name)) process.reload();
    }
  }

  async kill(): Promise<void> {
    await Promise.all(this.processes.map((process) => process.kill()));
    await this.enclosure.close();
  }
}

export async function stopInOrder(processes: readonly SupervisedProcess[]): Promise<void> {
  for (const names of STOP_ORDER) {
    await Promise.all(processes.filter(({ plan }) => names.includes(plan.name)).map((process) => process.stop()));
  }
}
