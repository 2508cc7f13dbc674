import { toMillis, toUnits } from '#api/quantity';
import type { Pod } from '#api/types';
import { parseDurationMs } from '#process/duration';
import { membersOf } from '../pods/members.ts';

const PREFIX = 'simulated.pinnace.dev/';

/** What a simulated container does. */
export interface Script {
  /** Without it the container runs until it is stopped. */
  readonly exit: { readonly afterMs: number; readonly code: number } | undefined;
  readonly ready: boolean;
  /** How long it takes to obey the stop signal. */
  readonly stopAfterMs: number;
  readonly cpuCores: number;
  readonly memoryBytes: number;
}

/** Reads the pod's annotations. `KEY.CONTAINER` is for one container, and `KEY` for all but init containers. */
export function scriptOf(pod: Pod, name: string): Script {
  const role = membersOf(pod).find(({ container }) => container.name === name)?.role;
  const annotations = pod.metadata.annotations ?? {};
  const read = (key: string): string | undefined =>
    annotations[`${PREFIX}${key}.${name}`] ?? (role === 'app' ? annotations[PREFIX + key] : undefined);
  const durationMs = (key: string): number => parseDurationMs(read(key) ?? '0') ?? 0;
  const exits = role === 'init' || read('exit-after') !== undefined || read('exit-code') !== undefined;
  return {
    exit: exits ? { afterMs: durationMs('exit-after'), code: Math.trunc(Number(read('exit-code'))) || 0 } : undefined,
    ready: read('ready') !== 'false',
    stopAfterMs: durationMs('stop-after'),
    cpuCores: toMillis(read('cpu')) / 1000,
    memoryBytes: toUnits(read('memory')),
  };
}
