// An idle cluster spends most of its processor time on waking up. So all processes do their periodic work on the same
// ticks of the wall clock, where it shares a wake-up and its writes share one commit.
import { type Clock, sleep } from './clock.ts';

const TICK_MS = 500;
/** A timer may fire this much before its tick. */
const TIMER_SLACK_MS = 20;

/** About `intervalMs`, cut back to end on a tick. An interval that is shorter than a tick stays as it is. */
export function untilTickMs(nowMs: number, intervalMs: number): number {
  if (intervalMs < TICK_MS) return intervalMs;
  return Math.floor((nowMs + intervalMs + TIMER_SLACK_MS) / TICK_MS) * TICK_MS - nowMs;
}

export const sleepUntilTick = (clock: Clock, intervalMs: number, signal: AbortSignal): Promise<void> =>
  sleep(clock, untilTickMs(clock.nowMs(), intervalMs), signal);
