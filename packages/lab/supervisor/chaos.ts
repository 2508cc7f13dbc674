import { UserError } from '#process/errors';
import type { SupervisedProcess } from '../host/supervised-process.ts';
import { reportPowerOff } from './cloud-provider.ts';
import type { LabHost } from './lab-host.ts';
import type { Lab } from './lab.ts';
import { cutsOf, describeLinkFault, type LinkFault, withFault, withoutHost } from './link-faults.ts';
import type { Fault } from './protocol.ts';

const PAST_TENSE = { kill: 'killed', start: 'started', pause: 'paused', resume: 'resumed', heal: 'healed' };

function sentenceFor(fault: Fault): string {
  if (fault.action === 'loss') return `${fault.target} loses ${fault.percent}% of its packets`;
  if (fault.action !== 'partition') return `${fault.target ?? 'everything'} was ${PAST_TENSE[fault.action]}`;
  const peers = fault.peers.join(', ') || 'everything';
  return fault.oneWay ? `${fault.target} can no longer send to ${peers}` : `${fault.target} is cut off from ${peers}`;
}

/** Breaks and mends a lab. A target is only ever looked up among the lab's own hosts, so nothing else can be hit. */
export class Chaos {
  readonly #lab: Lab;
  #linkFaults: readonly LinkFault[] = [];

  constructor(lab: Lab) {
    this.#lab = lab;
  }

  get inForce(): string[] {
    const ofHosts = this.#lab.hosts.flatMap(({ name, power, agent }) => {
      if (power !== 'on') return `${power === 'off' ? 'kill' : 'pause'} ${name}`;
      return (agent?.processes ?? [])
        .filter(({ state }) => state === 'killed' || state === 'paused')
        .map(({ state, plan }) => `${state === 'killed' ? 'kill' : 'pause'} ${name}/${plan.name}`);
    });
    return [...ofHosts, ...this.#linkFaults.map(describeLinkFault)];
  }

  async inject(fault: Fault): Promise<string> {
    const atMs = this.#lab.options.clock.nowMs();
    const [hostName, processName] = fault.target?.split(/\/(.*)/s) ?? [];
    if (hostName === undefined) await this.#healAll();
    else if (processName === undefined) await this.#onHost(this.#lab.host(hostName), fault);
    else await this.#onProcess(this.#process(hostName, processName), fault);

    const message = sentenceFor(fault);
    const isNode = this.#lab.spec.nodes.some(({ name }) => name === hostName);
    const object = hostName && `${isNode ? 'Node' : 'Host'}/${hostName}`;
    const details = { action: fault.action, target: fault.target ?? '' };
    this.#lab.timeline.record({ what: 'fault', object, message, details, atMs });
    return message;
  }

  /** For a host that is leaving the lab. */
  forget(host: string): Promise<void> {
    return this.#setLinkFaults(withoutHost(this.#linkFaults, host));
  }

  #process(hostName: string, name: string): SupervisedProcess {
    const { host, agent, power } = this.#lab.host(hostName);
    if (!host.processes.some((own) => own === name)) {
      throw new UserError(`${hostName} runs no "${name}". It runs ${host.processes.join(', ')}`);
    }
    const process = power === 'on' ? agent?.process(name) : undefined;
    if (!process) throw new UserError(`${hostName} is ${power}. Run \`pinnace chaos heal ${hostName}\` first`);
    return process;
  }

  async #onProcess(process: SupervisedProcess, { action }: Fault): Promise<void> {
    if (action === 'partition' || action === 'loss') {
      throw new UserError(`a process shares its host's network, so ${action} takes a host`);
    }
    if (action === 'pause' && process.state === 'killed') throw new UserError(`${process.plan.name} is not running`);
    if (action === 'kill') await process.kill();
    if (action === 'pause') process.pause();
    if (action === 'resume' || action === 'heal') process.resume();
    if (action === 'start' || action === 'heal') process.start();
  }

  async #onHost(host: LabHost, fault: Fault): Promise<void> {
    switch (fault.action) {
      case 'kill':
        await host.powerOff();
        reportPowerOff(this.#lab, host);
        return this.#setLinkFaults(this.#linkFaults);
      case 'start':
        return this.#start(host);
      case 'pause':
        if (host.power === 'off') throw new UserError(`${host.name} is off`);
        // The kernel would go on answering for frozen processes, so the packets are dropped first.
        await this.#setLinkFaults(this.#linkFaults, host);
        return host.setPaused(true);
      case 'resume':
        await host.setPaused(false);
        return this.#setLinkFaults(this.#linkFaults);
      case 'heal':
        await host.setPaused(false);
        await this.forget(host.name);
        return this.#start(host);
      case 'partition':
      case 'loss':
        this.#checkLinkFault(fault);
        return this.#setLinkFaults(withFault(this.#linkFaults, fault));
    }
  }

  async #start(host: LabHost): Promise<void> {
    if (host.power === 'paused')
      throw new UserError(`${host.name} is paused. Run \`pinnace chaos resume ${host.name}\``);
    if (host.power === 'off') await this.#lab.boot(host);
    else for (const process of host.agent?.processes ?? []) process.start();
  }

  async #healAll(): Promise<void> {
    await Promise.all(this.#lab.hosts.map((host) => host.setPaused(false)));
    await this.#setLinkFaults([]);
    await Promise.all(this.#lab.hosts.map((host) => this.#start(host)));
  }

  #checkLinkFault(fault: LinkFault): void {
    if (!this.#lab.options.ground.setCuts) {
      throw new UserError(
        `${fault.action} needs real hosts on one machine, where the lab owns the network between them`,
      );
    }
    for (const peer of fault.action === 'partition' ? fault.peers : []) {
      if (this.#lab.host(peer).name === fault.target) throw new UserError(`${peer} cannot be cut off from itself`);
    }
  }

  async #setLinkFaults(faults: readonly LinkFault[], pausing?: LabHost): Promise<void> {
    const silent = this.#lab.hosts
      .filter((host) => host.power === 'paused' || host === pausing)
      .map(({ name }): LinkFault => ({ action: 'loss', target: name, percent: 100 }));
    await this.#lab.options.ground.setCuts?.([...faults, ...silent].flatMap(cutsOf));
    this.#linkFaults = faults;
  }
}
