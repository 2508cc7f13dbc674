import type { Probe } from '#api/types';
import { type Clock, sleep } from '#process/clock';
import type { AnyContainer } from '../pods/members.ts';
import type { Health } from '../pods/view.ts';
import type { Outcome } from './handlers.ts';
import { addResult, firstProbeAtMs, firstTally, nextProbeDelayMs, type ProbeKind } from './schedule.ts';

export interface MonitorOptions {
  readonly container: AnyContainer;
  readonly startedAtMs: number;
  /** What the pod's status says of this run, if an earlier kubelet reported on it. */
  readonly reported: { readonly started?: boolean; readonly ready: boolean } | undefined;
  readonly clock: Clock;
  readonly execute: (probe: Probe, signal: AbortSignal) => Promise<Outcome>;
  readonly onFailure: (kind: ProbeKind, message: string) => void;
  readonly onChange: () => void;
}

/** Probes one run: the startup probe until it passes, then the other two side by side. */
export class RunMonitor {
  readonly #options: MonitorOptions;
  readonly #stopping = new AbortController();
  #health: Health;

  constructor(options: MonitorOptions) {
    this.#options = options;
    const { container, reported } = options;
    const started = container.startupProbe === undefined || reported?.started === true;
    this.#health = { started, ready: started && (container.readinessProbe === undefined || reported?.ready === true) };
    void this.#probe();
  }

  get health(): Health {
    return this.#health;
  }

  stop(): void {
    this.#stopping.abort();
  }

  #change(change: Partial<Health>): void {
    this.#health = { ...this.#health, ...change };
    this.#options.onChange();
  }

  async #probe(): Promise<void> {
    const { readinessProbe } = this.#options.container;
    if (!this.#health.started) {
      for await (const started of this.#verdicts('startup', undefined)) {
        this.#change(started ? { started, ready: readinessProbe === undefined } : { failed: 'startup' });
        break;
      }
    }
    if (this.#health.started) await Promise.all([this.#probeReadiness(), this.#probeLiveness()]);
  }

  async #probeReadiness(): Promise<void> {
    for await (const ready of this.#verdicts('readiness', this.#health.ready)) this.#change({ ready });
  }

  async #probeLiveness(): Promise<void> {
    for await (const _ of this.#verdicts('liveness', true)) return this.#change({ failed: 'liveness' });
  }

  /** Yields each time the probe changes its mind. */
  async *#verdicts(kind: ProbeKind, initial: boolean | undefined): AsyncGenerator<boolean> {
    const { container, startedAtMs, clock, execute, onFailure } = this.#options;
    const { signal } = this.#stopping;
    const probe = container[`${kind}Probe`];
    if (probe === undefined) return;
    await sleep(clock, firstProbeAtMs(kind, probe, startedAtMs) - clock.nowMs(), signal);
    const beganAtMs = clock.monotonicMs();
    let tally = firstTally(kind, initial, beganAtMs);
    while (!signal.aborted) {
      const probedAtMs = clock.monotonicMs();
      const { result, message } = await execute(probe, signal);
      if (signal.aborted) return;
      const before = tally;
      if (result !== 'unknown') tally = addResult(tally, probe, result === 'success', probedAtMs);
      if (result === 'failure' && tally !== before) onFailure(kind, message);
      if (tally.passing !== undefined && tally.passing !== before.passing) yield tally.passing;
      const nextAtMs = probedAtMs + nextProbeDelayMs(tally, probe, probedAtMs - beganAtMs);
      await sleep(clock, nextAtMs - clock.monotonicMs(), signal);
    }
  }
}
