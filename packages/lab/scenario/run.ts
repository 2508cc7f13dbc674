import type { Lease } from '#api/types';
import { type Clock, sleep } from '#process/clock';
import { messageOf, UserError } from '#process/errors';
import type { ClusterFolder } from '../cluster/folder.ts';
import { poll } from '../host/poll.ts';
import type { Progress } from '../programs/program.ts';
import type { AdminApi } from '../supervisor/admin-api.ts';
import { ask } from '../supervisor/client.ts';
import type { Fault, Status } from '../supervisor/protocol.ts';
import { runCommand } from './run-command.ts';
import { type Check, LEADER_PREFIX, type Report, type Scenario, type Step } from './scenario.ts';
import { type Sender, startSender } from './traffic.ts';
import { judgeTraffic, seconds } from './verdict.ts';
import { Workloads } from './workloads.ts';

const SETUP_LIMIT_MS = 120_000;
/** How long the first request may take to get through, once the pods are Ready. */
const WARM_UP_LIMIT_MS = 10_000;
const COMMAND_LIMIT_MS = 60_000;
const COMMAND_RETRY_MS = 100;
const SAMPLE_INTERVAL_MS = 200;

export interface RunOptions {
  readonly folder: ClusterFolder;
  readonly api: AdminApi;
  readonly self: readonly string[];
  /** For the scenario's commands. */
  readonly env: NodeJS.ProcessEnv;
  readonly clock: Clock;
  readonly progress: Progress;
  readonly signal: AbortSignal;
}

/** One run of a scenario against a lab. */
export class Run {
  readonly #scenario: Scenario;
  readonly #options: RunOptions;
  readonly #workloads: Workloads;
  readonly #senders: Sender[] = [];
  readonly #checks: Check[] = [];
  readonly #faults: Report['faults'][number][] = [];
  readonly #readyPods: Report['readyPods'][number][] = [];
  #status: Status;
  #startedAtMs = 0;
  /** On the monotonic clock. A time limit counts from here, as that is when the users' wait began. */
  #lastFaultMs = 0;

  constructor(scenario: Scenario, status: Status, options: RunOptions) {
    this.#scenario = scenario;
    this.#status = status;
    this.#options = options;
    this.#workloads = new Workloads(options.api, options.clock);
  }

  /** Rejects if the run cannot begin. From then on, whatever happens, the lab is healed and there is a report. */
  async perform(): Promise<Report> {
    const { folder, clock, signal } = this.#options;
    await this.#setUp().catch(async (error: unknown) => {
      await Promise.all(this.#senders.map((sender) => sender.stop()));
      throw error;
    });
    this.#startedAtMs = clock.nowMs();
    this.#lastFaultMs = clock.monotonicMs();
    const over = new AbortController();
    const sampling = this.#sample(over.signal);
    try {
      for (const step of this.#scenario.steps) {
        await this.#take(step);
        signal.throwIfAborted();
      }
    } catch (error) {
      this.#record({ name: 'the scenario runs to its end', passed: false, found: messageOf(error) });
    }
    const durationMs = this.#elapsedMs;
    over.abort();
    const [traffic] = await Promise.all([this.#judgeTraffic(durationMs), sampling]);
    await ask(folder, 'chaos', { action: 'heal' });
    const { name, seed } = this.#scenario;
    const checks = this.#checks;
    const passed = checks.every((check) => check.passed);
    return { name, seed, passed, durationMs, checks, faults: this.#faults, readyPods: this.#readyPods, traffic };
  }

  get #elapsedMs(): number {
    return this.#options.clock.nowMs() - this.#startedAtMs;
  }

  async #setUp(): Promise<void> {
    const { clock, progress, signal } = this.#options;
    progress(`${this.#scenario.name} (seed ${this.#scenario.seed})`);
    await this.#workloads.apply(this.#scenario.manifests);
    const shortfalls = await this.#workloads.awaitReady(clock.monotonicMs() + SETUP_LIMIT_MS, signal);
    if (shortfalls.length > 0) throw new UserError(`before any fault, ${shortfalls.join(', ')}`);
    for (const traffic of this.#scenario.traffic) {
      const sender = await startSender(traffic, { ...this.#options, healthyNode: () => this.#healthyNode() });
      this.#senders.push(sender);
      const deadlineMs = clock.monotonicMs() + WARM_UP_LIMIT_MS;
      await poll(clock, signal, () => {
        if (clock.monotonicMs() < deadlineMs) return sender.results.some(({ error }) => error === undefined);
        throw new UserError(`before any fault, no request to ${sender.name} succeeds: ${sender.results.at(-1)?.error}`);
      });
    }
  }

  #healthyNode(): string {
    const nodes = this.#status.hosts.filter((host) => host.nodes.length > 0);
    const faulty = this.#status.faults.flatMap((fault) => fault.split(/[ /]/));
    return (nodes.find(({ name }) => !faulty.includes(name)) ?? nodes[0])?.address ?? '';
  }

  async #take(step: Step): Promise<void> {
    const { clock, signal } = this.#options;
    if (step.kind === 'wait') return sleep(clock, step.durationMs, signal);
    if (step.kind === 'faults') return this.#inject(step.faults);
    const problem =
      step.kind === 'ready'
        ? (await this.#workloads.awaitReady(this.#lastFaultMs + step.withinMs, signal)).join(', ')
        : await this.#runUntilSuccess(step.command, step.withinMs);
    signal.throwIfAborted();
    const subject = step.kind === 'ready' ? 'every pod is Ready' : `\`${step.command}\` succeeds`;
    this.#record({
      name: step.withinMs === undefined ? subject : `${subject} within ${seconds(step.withinMs)}`,
      passed: !problem,
      found: problem || `after ${seconds(clock.monotonicMs() - this.#lastFaultMs)}`,
    });
  }

  async #runUntilSuccess(command: string, withinMs: number | undefined): Promise<string | undefined> {
    const { clock, env } = this.#options;
    const leftMs = withinMs === undefined ? COMMAND_LIMIT_MS : this.#lastFaultMs + withinMs - clock.monotonicMs();
    const late = new AbortController();
    const cancel = clock.after(leftMs, () => late.abort());
    const signal = AbortSignal.any([late.signal, this.#options.signal]);
    let problem: string | undefined;
    do {
      problem = await runCommand(command, { cwd: this.#scenario.folder, env, signal });
      if (problem === undefined || withinMs === undefined) break;
      await sleep(clock, COMMAND_RETRY_MS, signal);
    } while (!signal.aborted);
    cancel();
    return problem;
  }

  async #inject(planned: readonly Fault[]): Promise<void> {
    const { folder, clock, progress } = this.#options;
    const faults = await Promise.all(planned.map((fault) => this.#resolveLeaders(fault)));
    this.#lastFaultMs = clock.monotonicMs();
    for (const fault of faults) {
      const atMs = this.#elapsedMs;
      const message = await ask(folder, 'chaos', fault);
      this.#faults.push({ atMs, message });
      progress(`${seconds(atMs).padStart(9)}  ${message}`);
    }
    this.#status = await ask(folder, 'status', {});
    const isLost = ({ name, state }: Status['hosts'][number]): boolean =>
      state !== 'on' || this.#status.faults.some((fault) => fault.replace(' --one-way', '') === `partition ${name}`);
    this.#workloads.lostNodes = new Set(this.#status.hosts.filter(isLost).flatMap(({ nodes }) => nodes));
  }

  async #resolveLeaders(fault: Fault): Promise<Fault> {
    const resolve = async (target: string): Promise<string> => {
      if (!target.startsWith(LEADER_PREFIX)) return target;
      const name = `kube-${target.slice(LEADER_PREFIX.length)}`;
      const path = `/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/${name}`;
      return (await this.#options.api.read<Lease>('GET', path)).spec.holderIdentity?.split('_')[0] ?? '';
    };
    if (fault.target === undefined) return fault;
    const peers = fault.action === 'partition' && { peers: await Promise.all(fault.peers.map(resolve)) };
    return { ...fault, ...peers, target: await resolve(fault.target) };
  }

  async #sample(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const count = (await this.#workloads.look().catch(() => undefined))?.readyPods;
      const isNews = count !== undefined && count !== this.#readyPods.at(-1)?.count;
      if (isNews) this.#readyPods.push({ atMs: this.#elapsedMs, count });
      await sleep(this.#options.clock, SAMPLE_INTERVAL_MS, signal);
    }
  }

  #judgeTraffic(durationMs: number): Promise<Report['traffic']> {
    const judge = async (sender: Sender): Promise<Report['traffic'][number]> => {
      const { name, results } = sender;
      if (!(await sender.stop()))
        this.#record({ name: `${name} keeps sending`, passed: false, found: 'it stopped early' });
      const requests = results
        .map(({ atMs, error }) => ({ atMs: atMs - this.#startedAtMs, error }))
        .filter(({ atMs }) => atMs >= 0)
        .sort((one, other) => one.atMs - other.atMs);
      for (const check of judgeTraffic(this.#scenario, name, requests, durationMs)) this.#record(check);
      return { name, requests };
    };
    return Promise.all(this.#senders.map(judge));
  }

  #record(check: Check): void {
    this.#checks.push(check);
    this.#options.progress(`${(check.passed ? 'ok' : 'FAILED').padStart(9)}  ${check.name}: ${check.found}`);
  }
}
