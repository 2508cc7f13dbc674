import { type Clock, sleep } from '#process/clock';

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
