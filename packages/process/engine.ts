// Where V8's defaults do not suit a process. They are set at run time, since the kept bytecode holds only for the defaults.
import { setFlagsFromString } from 'node:v8';

/**
 * For work that comes in bursts of a few seconds, on few cores. The optimising compiler and the garbage collector's
 * helpers would take a third of the processor during such a burst, and most of the compiler's time goes into inlining.
 */
export function tuneForBursts(): void {
  setFlagsFromString('--max-inlined-bytecode-size=100 --max-inlined-bytecode-size-cumulative=200');
  // The space for new objects grows in one step, as each smaller one would be paid for by copying what is in flight.
  setFlagsFromString('--no-parallel-scavenge --semi-space-growth-factor=16');
}

/** Left to itself, the space for new objects creeps up to 32 MB. */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
}
