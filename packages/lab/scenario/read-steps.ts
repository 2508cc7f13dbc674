import { ZONE_LABEL } from '../cluster/nodes.ts';
import type { ClusterSpec } from '../cluster/spec.ts';
import type { YamlValue } from '../cluster/yaml-value.ts';
import type { HostRole } from '../plan/site.ts';
import { DEFAULT_LOSS_PERCENT, parsePercent } from '../supervisor/link-faults.ts';
import type { Fault } from '../supervisor/protocol.ts';
import { drawSteps, RANDOM_ACTIONS } from './random-steps.ts';
import { LEADER_PREFIX, LEADERS, type Step } from './scenario.ts';

const STEP_NAMES = [
  'kill',
  'start',
  'pause',
  'resume',
  'partition',
  'loss',
  'heal',
  'wait',
  'ready',
  'run',
  'random',
] as const;
const MAX_RANDOM_FAULTS = 10_000;
const DEFAULT_HOLD_MS = 3000;

const isProcess = (target: string): boolean => target.includes('/') && !target.startsWith(LEADER_PREFIX);

/** The lab that a scenario is to run on. */
export interface Stage extends Pick<ClusterSpec, 'runtime' | 'nodes'> {
  readonly hosts: readonly Pick<HostRole, 'name' | 'processes'>[];
}

/** Reads a scenario's steps, and checks their targets against the lab. */
export class StepReader {
  readonly #spec: Stage;
  readonly #random: () => number;

  constructor(spec: Stage, random: () => number) {
    this.#spec = spec;
    this.#random = random;
  }

  read(list: YamlValue): Step[] {
    return list.list().flatMap((item) => {
      const [only, ...more] = Object.entries(item.fields(STEP_NAMES));
      if (!only || more.length > 0) return item.fail('a step has exactly one key. Begin each with "- "');
      return this.#step(only[0] as (typeof STEP_NAMES)[number], only[1]);
    });
  }

  #step(name: (typeof STEP_NAMES)[number], value: YamlValue): Step | Step[] {
    switch (name) {
      case 'wait':
        return { kind: 'wait', durationMs: value.durationMs() };
      case 'ready':
        return { kind: 'ready', withinMs: value.durationMs() };
      case 'run': {
        const { command, within } = value.isMapping ? value.fields(['command', 'within']) : { command: value };
        const text = command?.text() ?? value.fail('run needs a command');
        return { kind: 'run', command: text, withinMs: within?.durationMs() };
      }
      case 'random':
        return this.#randomSteps(value);
      case 'partition':
        return { kind: 'faults', faults: this.#partition(value) };
      case 'loss':
        return { kind: 'faults', faults: this.#loss(value) };
      default: {
        const isAll = name === 'heal' && !value.isList && value.text() === 'all';
        const faults = isAll ? [{ action: name }] : this.#targets(value).map((target) => ({ action: name, target }));
        return { kind: 'faults', faults };
      }
    }
  }

  #partition(value: YamlValue): Fault[] {
    const { host, from, oneWay } = value.isMapping ? value.fields(['host', 'from', 'oneWay']) : { host: value };
    const targets = this.#networkHosts(host ?? value.fail('partition needs a host'));
    const peers = from ? this.#networkHosts(from) : [];
    if (peers.some((peer) => targets.includes(peer))) value.fail('a host cannot be cut off from itself');
    return targets.map((target) => ({ action: 'partition', target, peers, oneWay: oneWay?.boolean() ?? false }));
  }

  #loss(value: YamlValue): Fault[] {
    const { host, percent } = value.isMapping ? value.fields(['host', 'percent']) : { host: value };
    const share = percent?.parsed('a percentage', parsePercent) ?? DEFAULT_LOSS_PERCENT;
    const targets = this.#networkHosts(host ?? value.fail('loss needs a host'));
    return targets.map((target) => ({ action: 'loss', target, percent: share }));
  }

  #randomSteps(value: YamlValue): Step[] {
    const { count, faults, targets, hold, between } = value.fields(['count', 'faults', 'targets', 'hold', 'between']);
    const actions = faults?.list().map((action) => action.choice(RANDOM_ACTIONS)) ?? RANDOM_ACTIONS;
    const hasNetwork = this.#spec.runtime !== 'simulated';
    const choices = this.#targets(targets ?? value.fail('random needs targets')).flatMap((target) =>
      actions
        .filter((action) => action === 'kill' || action === 'pause' || (hasNetwork && !isProcess(target)))
        .map((action) => ({ action, target })),
    );
    if (choices.length === 0) value.fail('none of these faults can be caused on these targets');
    if (choices.some(({ target }) => target.startsWith(LEADER_PREFIX))) value.fail('random takes fixed targets');
    const plan = {
      count: (count ?? value.fail('random needs a count')).wholeNumber(1, MAX_RANDOM_FAULTS),
      choices,
      holdMs: hold?.durationMs() ?? DEFAULT_HOLD_MS,
      between: between ? this.read(between) : [],
    };
    return drawSteps(plan, this.#random);
  }

  #networkHosts(value: YamlValue): string[] {
    if (this.#spec.runtime === 'simulated') value.fail('simulated hosts have no network between them to break');
    const targets = this.#targets(value);
    if (targets.some(isProcess)) value.fail("a process shares its host's network, so this takes hosts");
    return targets;
  }

  #targets(value: YamlValue): string[] {
    if (value.isList) return value.list().flatMap((item) => this.#targets(item));
    const target = value.text();
    const [first, second] = target.split(/\/(.*)/s);
    if (first === 'zone') {
      const hosts = this.#spec.nodes.filter(({ labels }) => labels[ZONE_LABEL] === second).map(({ host }) => host);
      return hosts.length > 0 ? hosts : value.fail(`this lab has no node in the zone "${second}"`);
    }
    const roles = this.#spec.hosts;
    const names = roles.map(({ name }) => name).join(', ');
    const known = target.startsWith(LEADER_PREFIX) ? LEADERS : roles.find(({ name }) => name === first)?.processes;
    if (!known) value.fail(`this lab has no host "${first}". It has ${names}`);
    if (second !== undefined && !known.includes(second as never))
      value.fail(`"${second}" is not one of ${known.join(', ')}`);
    return [target];
  }
}
