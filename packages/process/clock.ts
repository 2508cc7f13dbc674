/** `setTimeout` fires at once past this. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export type Cancel = () => void;

export interface Clock {
  /** The wall clock, for timestamps. It can jump. */
  nowMs(): number;
  /** For measuring how long something took. It never jumps. */
  monotonicMs(): number;
  after(delayMs: number, action: () => void): Cancel;
}

export const systemClock: Clock = {
  nowMs: () => Date.now(),
  monotonicMs: () => performance.now(),
  after(delayMs, action) {
    let timer: NodeJS.Timeout;
    const wait = (leftMs: number): void => {
      timer =
        leftMs > MAX_TIMER_MS ? setTimeout(wait, MAX_TIMER_MS, leftMs - MAX_TIMER_MS) : setTimeout(action, leftMs);
    };
    wait(Math.max(0, delayMs));
    return () => clearTimeout(timer);
  },
};

/** Resolves after the delay, or as soon as `signal` aborts. It never rejects, so a loop checks the signal itself. */
export function sleep(clock: Clock, delayMs: number, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const finish = (): void => {
      cancel();
      signal.removeEventListener('abort', finish);
      resolve();
    };
    const cancel = clock.after(delayMs, finish);
    signal.addEventListener('abort', finish);
  });
}
