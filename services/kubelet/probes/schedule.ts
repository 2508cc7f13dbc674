// When a probe runs, and what its results add up to.
import type { Probe } from '#api/types';

export type ProbeKind = 'startup' | 'readiness' | 'liveness';

const FASTEST_RETRY_MS = 20;
/** A container that needs a time T to come up is noticed within T times this. */
const RETRY_FRACTION = 0.2;

export interface Tally {
  /** Undefined until a threshold has been reached either way. */
  readonly passing: boolean | undefined;
  readonly lastResult: boolean | undefined;
  /** How many counted results in a row were `lastResult`. */
  readonly streak: number;
  /** When a result last counted or, before that, when probing could begin. */
  readonly countedAtMs: number;
  /** While true the probe runs ahead of its period, waiting for the container to come up. */
  readonly eager: boolean;
}

const periodMs = ({ periodSeconds = 10 }: Probe): number => periodSeconds * 1000;

/** A liveness probe that ran at the very start would kill a container for being slower than the kubelet. */
export function firstProbeAtMs(kind: ProbeKind, probe: Probe, startedAtMs: number): number {
  const delayMs = (probe.initialDelaySeconds ?? 0) * 1000;
  return startedAtMs + (kind === 'liveness' && delayMs === 0 ? periodMs(probe) : delayMs);
}

export function firstTally(kind: ProbeKind, passing: boolean | undefined, nowMs: number): Tally {
  return { passing, lastResult: undefined, streak: 0, countedAtMs: nowMs, eager: kind !== 'liveness' && !passing };
}

/** Eager failures count only once a period, so that hurrying never uses up the failure threshold. */
export function addResult(tally: Tally, probe: Probe, result: boolean, nowMs: number): Tally {
  if (tally.eager && !result && nowMs - tally.countedAtMs < periodMs(probe)) return tally;
  const streak = result === tally.lastResult ? tally.streak + 1 : 1;
  const threshold = result ? (probe.successThreshold ?? 1) : (probe.failureThreshold ?? 3);
  return {
    passing: streak >= threshold ? result : tally.passing,
    lastResult: result,
    streak,
    countedAtMs: nowMs,
    eager: tally.eager && !result,
  };
}

export function nextProbeDelayMs(tally: Tally, probe: Probe, probingForMs: number): number {
  if (!tally.eager) return periodMs(probe);
  return Math.min(periodMs(probe), Math.max(FASTEST_RETRY_MS, probingForMs * RETRY_FRACTION));
}
