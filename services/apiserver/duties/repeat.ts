import { messageOf } from '#process/errors';
import type { ProcessContext } from '#process/run';
import { sleepUntilTick } from '#process/tick';

/** Does a duty after each pause until the process stops. One that fails is simply due again. */
export async function repeat(
  { clock, log, signal }: ProcessContext,
  pauseMs: number,
  duty: () => Promise<void>,
): Promise<void> {
  const pause = (): Promise<void> => sleepUntilTick(clock, pauseMs, signal);
  for (await pause(); !signal.aborted; await pause()) {
    await duty().catch((error: unknown) => log.warn(`${duty.name}: ${messageOf(error)}`));
  }
}
