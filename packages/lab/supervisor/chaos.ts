import { UserError } from '#process/errors';
import { findHost, type RuledHost } from '../host/ruled-host.ts';
import { reportPowerOff } from './cloud-provider.ts';
import type { Fleet } from './fleet.ts';
import { cutsOf, describeLinkFault, type LinkFault, withFault, withoutHost } from './link-faults.ts';
import type { Fault } from './protocol.ts';

const PAST_TENSE = { kill: 'killed', start: 'started', pause: 'paused', resume: 'resumed', heal: 'healed' };

function sentenceFor(fault: Fault): string {
  if (fault.action === 'loss') return `${fault.target} loses ${fault.percent}% of its packets`;
  if (fault.action !== 'partition') return `${fault.target ?? 'everything'} was ${PAST_TENSE[fault.action]}`;
  const peers = fault.peers.join(', ') || 'everything';
  return fault.oneWay ? `${fault.target} can no longer send to ${peers}` : `${fault.target} is cut off from ${peers}`;
}

/** The kernel would answer for processes that are frozen or gone, so such a host's packets are dropped. */
const isSilent = ({ isRemote }: RuledHost, power: RuledHost['power']): boolean =>
  power === 'paused' || (power === 'off' && isRemote);

/** Breaks and mends a lab. A target is only ever looked up among the lab's own hosts, so nothing else can be hit. */
export class Chaos {
  readonly #fleet: Fleet;
  #linkFaults: readonly LinkFault[] = [];

  constructor(fleet: Fleet) {
    this.#fleet = fleet;
  }

  get inForce(): string[] {
    const ofHosts = this.#reachable.flatMap(({ name, power, processes }) => {
      if (power !== 'on') return `${power === 'off' ? 'kill' : 'pause'} ${name}`;
      return processes
        .filter(({ state }) => state === 'killed' || state === 'paused')
        .map((process) => `${process.state === 'killed' ? 'kill' : 'pause'} ${name}/${process.name}`);
    });
    return [...ofHosts, ...this.#linkFaults.map(describeLinkFault)];
  }

  async inject(fault: Fault): Promise<string> {
    const atMs = this.#fleet.clock.nowMs();
    const [hostName, process] = fault.target?.split(/\/(.*)/s) ?? [];
    const host = hostName === undefined ? undefined : findHost(this.#fleet.hosts(), hostName);
    if (host === undefined) await this.#healAll();
    else if (process === undefined) await this.#onHost(host, fault);
    else await this.#onProcess(host, process, fault);

    const message = sentenceFor(fault);
    const object = host && `${host.nodes.includes(host.name) ? 'Node' : 'Host'}/${host.name}`;
    const details = { action: fault.action, target: fault.target ?? '' };
    this.#fleet.timeline.record({ what: 'fault', object, message, details, atMs });
    return message;
  }

  /** For a host that is leaving the lab. */
  forget(host: string): Promise<void> {
    return this.#setLinkFaults(withoutHost(this.#linkFaults, host));
  }

  /** For when a host has come, gone or changed its power without being told to. */
  refresh(): Promise<void> {
    return this.#setLinkFaults(this.#linkFaults);
  }

  get #reachable(): RuledHost[] {
    return this.#fleet.hosts().filter(({ power }) => power !== 'unreachable');
  }

  #onProcess(host: RuledHost, process: string, { action }: Fault): Promise<void> {
    if (action === 'partition' || action === 'loss') {
      throw new UserError(`a process shares its host's network, so ${action} takes a host`);
    }
    return host.obey({ verb: 'process', process, action });
  }

  async #onHost(host: RuledHost, fault: Fault): Promise<void> {
    switch (fault.action) {
      case 'kill':
        await this.#silenceAndOrder(host, 'power-off');
        reportPowerOff(this.#fleet, host);
        return this.refresh();
      case 'start':
        return this.#start(host);
      case 'pause':
        if (host.power === 'off') throw new UserError(`${host.name} is off`);
        return this.#silenceAndOrder(host, 'pause');
      case 'resume':
        await host.obey({ verb: 'resume' });
        return this.refresh();
      case 'heal':
        await host.obey({ verb: 'resume' });
        await this.forget(host.name);
        return this.#start(host);
      case 'partition':
      case 'loss':
        this.#checkLinkFault(fault);
        return this.#setLinkFaults(withFault(this.#linkFaults, fault));
    }
  }

  async #silenceAndOrder(host: RuledHost, verb: 'pause' | 'power-off'): Promise<void> {
    const power = verb === 'pause' ? 'paused' : 'off';
    if (isSilent(host, power)) await this.#setLinkFaults(this.#linkFaults, new Map([[host.name, power]]));
    await host.obey({ verb }).catch(async (error: unknown) => {
      await this.refresh();
      throw error;
    });
  }

  async #start(host: RuledHost): Promise<void> {
    if (host.power === 'paused')
      throw new UserError(`${host.name} is paused. Run \`pinnace chaos resume ${host.name}\``);
    if (isSilent(host, host.power)) await this.#setLinkFaults(this.#linkFaults, new Map([[host.name, 'on']]));
    await host.obey({ verb: 'boot' });
  }

  async #healAll(): Promise<void> {
    const hosts = this.#reachable;
    await Promise.all(hosts.map((host) => host.obey({ verb: 'resume' })));
    await this.#setLinkFaults([], new Map(hosts.map(({ name }) => [name, 'on'])));
    await Promise.all(hosts.map((host) => host.obey({ verb: 'boot' })));
  }

  #checkLinkFault(fault: LinkFault): void {
    const { hosts, hub, setCuts } = this.#fleet;
    if (!setCuts) {
      throw new UserError(`${fault.action} needs real hosts, and on several machines must be run where \`init\` was`);
    }
    const peers = fault.action === 'partition' ? fault.peers : [];
    if (peers.includes(fault.target)) throw new UserError(`${fault.target} cannot be cut off from itself`);
    for (const name of [fault.target, ...peers]) {
      const host = findHost(hosts(), name);
      hub?.requireOwnAddress(host);
    }
  }

  /** `coming` has the power that hosts are about to have. */
  async #setLinkFaults(faults: readonly LinkFault[], coming?: ReadonlyMap<string, RuledHost['power']>): Promise<void> {
    const silent = this.#reachable
      .filter((host) => isSilent(host, coming?.get(host.name) ?? host.power))
      .map(({ name }): LinkFault => ({ action: 'loss', target: name, percent: 100 }));
    await this.#fleet.setCuts?.([...faults, ...silent].flatMap(cutsOf));
    this.#linkFaults = faults;
  }
}
