import { messageOf } from '#process/errors';
import { sleep } from '#process/clock';
import type { Cli } from '../commands/command.ts';

const RETRY_MS = 250;

/** Repeats `action` until it succeeds, and says why it waits. Containers start in any order, and may be down. */
export async function insist<T>(cli: Cli, signal: AbortSignal, what: string, action: () => Promise<T>): Promise<T> {
  let lastProblem: string | undefined;
  for (;;) {
    signal.throwIfAborted();
    try {
      return await action();
    } catch (error) {
      const problem = messageOf(error).split('\n').at(-1);
      if (problem !== lastProblem) cli.progress(`waiting for ${what}: ${problem}`);
      lastProblem = problem;
    }
    await sleep(cli.clock, RETRY_MS, signal);
  }
}
