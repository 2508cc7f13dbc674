import { createHash } from 'node:crypto';
import type { Fault } from '../supervisor/protocol.ts';
import type { Step } from './scenario.ts';

export const RANDOM_ACTIONS = ['kill', 'pause', 'partition', 'loss'] as const;
export type RandomAction = (typeof RANDOM_ACTIONS)[number];

export interface RandomFaults {
  readonly count: number;
  /** Every fault that may be drawn. */
  readonly choices: readonly { readonly action: RandomAction; readonly target: string }[];
  /** Each fault lasts between half of this and all of it. */
  readonly holdMs: number;
  /** The steps between healing one fault and causing the next. */
  readonly between: readonly Step[];
}

/** Numbers from 0 up to but not including 1, the same on every machine for the same seed. */
export function seededRandom(seed: number): () => number {
  let drawn = 0;
  return () => createHash('sha256').update(`${seed}/${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}

function faultOf({ action, target }: RandomFaults['choices'][number], random: () => number): Fault {
  if (action === 'partition') return { action, target, peers: [], oneWay: random() < 0.25 };
  if (action === 'loss') return { action, target, percent: 10 + Math.floor(random() * 5) * 10 };
  return { action, target };
}

export function drawSteps({ count, choices, holdMs, between }: RandomFaults, random: () => number): Step[] {
  return Array.from({ length: count }).flatMap((): Step[] => {
    const choice = choices[Math.floor(random() * choices.length)];
    if (!choice) return [];
    return [
      { kind: 'faults', faults: [faultOf(choice, random)] },
      { kind: 'wait', durationMs: Math.round((holdMs * (1 + random())) / 2) },
      { kind: 'faults', faults: [{ action: 'heal', target: choice.target }] },
      ...between,
    ];
  });
}
