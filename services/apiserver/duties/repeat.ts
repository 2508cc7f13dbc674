import { sleep } from '#process/clock';
import { messageOf } from '#process/errors';
import type { ProcessContext } from '#process/run';

/** Does a duty after each pause until the process stops. One that fails is simply due again. */
export async function repeat(
  { clock, log, signal }: ProcessContext,
  pauseMs: number,
  duty: () => Promise<void>,
): Promise<void> {
  for (await sleep(clock, pauseMs, signal); !signal.aborted; await sleep(clock, pauseMs, signal)) {
    await duty().catch((error: unknown) => log.warn(`${duty.name}: ${messageOf(error)}`));
  }
}
