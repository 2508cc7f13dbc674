import { randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import type { Clock } from '#process/clock';
import type { ProcessName } from '../cluster/spec.ts';
import type { Ground } from '../ground/ground.ts';
import { type AgentOptions, HostAgent } from '../host/agent.ts';
import type { SupervisedProcess } from '../host/supervised-process.ts';
import type { Keyring } from '../pki/keyring.ts';
import { writeHostFiles } from '../pki/provision.ts';
import { type HostPlan, planHost } from '../plan/plan.ts';
import type { Host, Site } from '../plan/site.ts';
import type { Power } from './protocol.ts';

export interface LabHostOptions {
  readonly host: Host;
  readonly folder: string;
  readonly ground: Pick<Ground, 'enclose'>;
  readonly logs: AgentOptions['logs'];
  /** A machine that has joined has none: it got its certificates then. */
  readonly keyring: Keyring | undefined;
  readonly env: NodeJS.ProcessEnv;
  readonly clock: Clock;
  readonly onCrash: (process: SupervisedProcess, how: string) => void;
  /** The host's first process has died, and nobody in the lab killed it. */
  readonly onLost: () => void;
}

/** One host of the lab, across its boots. */
export class LabHost {
  readonly #options: LabHostOptions;
  #host: Host;
  #agent: HostAgent | undefined;
  #power: Power = 'off';
  #bootId: string | undefined;

  constructor(options: LabHostOptions) {
    this.#host = options.host;
    this.#options = options;
  }

  get host(): Host {
    return this.#host;
  }

  get name(): string {
    return this.host.name;
  }

  get nodes(): string[] {
    return this.host.nodes.map(({ name }) => name);
  }

  get power(): Power {
    return this.#power;
  }

  /** That of the last boot, while the host is off. */
  get bootId(): string | undefined {
    return this.#bootId;
  }

  /** Absent while the host is off. */
  get agent(): HostAgent | undefined {
    return this.#agent;
  }

  /** Writes the host's keys and configuration for the site as it is now. */
  provision(site: Site): HostPlan {
    const { folder, keyring, clock } = this.#options;
    const plan = planHost(this.host, site, this.#bootId);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeHostFiles(plan.files, keyring, folder, clock.nowMs(), site.spec.certificateLifeMs);
    return plan;
  }

  async boot(site: Site, images: readonly string[], signal: AbortSignal): Promise<void> {
    if (this.#agent) return;
    const { folder, ground, logs, env, clock, onCrash, onLost } = this.#options;
    this.#bootId = randomUUID();
    const plan = this.provision(site);
    const enclosure = await ground.enclose(this.host, site, onLost);
    this.#agent = new HostAgent({ plan, enclosure, folder, logs, env, clock, onCrash });
    this.#power = 'on';
    await this.#agent.start(images, signal);
  }

  /** Gives the host one more process, now and in every later boot of this run. */
  add(name: ProcessName, site: Site): void {
    this.#host = { ...this.#host, processes: [...this.#host.processes, name] };
    const plan = this.provision(site).processes.find((process) => process.name === name);
    if (plan) this.#agent?.add(plan).start();
  }

  /** A power cut. The cable goes first, as the dying processes' sockets would otherwise tell their peers. */
  async powerOff(): Promise<void> {
    await this.#agent?.enclosure.unplug();
    await this.kill();
  }

  async kill(): Promise<void> {
    await this.#agent?.kill();
    this.#agent = undefined;
    this.#power = 'off';
  }

  async setPaused(paused: boolean): Promise<void> {
    if (!this.#agent) return;
    for (const process of this.#agent.processes) {
      if (paused) process.pause();
      else process.resume();
    }
    await this.#agent.enclosure.setFrozen(paused);
    this.#power = paused ? 'paused' : 'on';
  }
}
