import { type Clock, sleep } from '#process/clock';
import { messageOf } from '#process/errors';
import type { Logger } from '#process/log';

const MIN_PAUSE_MS = 15;
/** A slow probe is a costly one, or the machine is busy. Either way it should not be repeated at once. */
const PAUSE_PER_PROBE_TIME = 2;
const MAX_PAUSE_MS = 250;

/** Waits for what sends no event, such as a port to open. It throws the signal's reason if that aborts first. */
export async function poll(clock: Clock, signal: AbortSignal, probe: () => boolean | Promise<boolean>): Promise<void> {
  for (;;) {
    signal.throwIfAborted();
    const startedMs = clock.monotonicMs();
    if (await probe()) return;
    const pauseMs = (clock.monotonicMs() - startedMs) * PAUSE_PER_PROBE_TIME;
    await sleep(clock, Math.min(MAX_PAUSE_MS, Math.max(MIN_PAUSE_MS, pauseMs)), signal);
  }
}

/** Runs `action` after each interval until the signal aborts. A failure is logged, and ends nothing. */
export async function repeat(
  { clock, log, signal }: { clock: Clock; log: Logger; signal: AbortSignal },
  intervalMs: number,
  action: () => Promise<void>,
): Promise<void> {
  for (;;) {
    await sleep(clock, intervalMs, signal);
    if (signal.aborted) return;
    await action().catch((error: unknown) => log.warn(messageOf(error)));
  }
}
