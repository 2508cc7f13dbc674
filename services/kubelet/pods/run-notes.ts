// What the kubelet notes on a run when creating it. The runtime keeps the notes, so a new kubelet decides as the old would.
import type { ResourceRequirements } from '#api/types';
import { type Backoff, backoffMs } from '#process/backoff';
import type { Run } from '../runtime/runtime.ts';
import type { AnyContainer } from './members.ts';

const IMAGE = 'pinnace.dev/image';
const RESOURCES = 'pinnace.dev/resources';
const RESTARTS_IN_A_ROW = 'pinnace.dev/restarts-in-a-row';

const CRASH_BACKOFF: Backoff = { firstMs: 10_000, maxMs: 300_000 };
/** A run that lasts this long wipes the slate. */
const STABLE_AFTER_MS = 600_000;

function restartsInARow({ annotations, startedAtMs, finishedAtMs }: Run): number {
  const wasStable = startedAtMs > 0 && finishedAtMs - startedAtMs >= STABLE_AFTER_MS;
  return wasStable ? 0 : Number(annotations[RESTARTS_IN_A_ROW] ?? 0);
}

/** How long after its exit a run may be followed by the next. The first restart is at once. */
export function restartDelayMs(run: Run): number {
  const restarts = restartsInARow(run);
  return restarts === 0 ? 0 : backoffMs(CRASH_BACKOFF, restarts);
}

export const resourcesNote = ({ resources }: AnyContainer): string => JSON.stringify(resources ?? {});

export function notesFor(container: AnyContainer, previous: Run | undefined): Record<string, string> {
  const isRestart = previous !== undefined && !hasOldImage(previous, container);
  return {
    [IMAGE]: container.image ?? '',
    [RESOURCES]: resourcesNote(container),
    [RESTARTS_IN_A_ROW]: String(isRestart ? restartsInARow(previous) + 1 : 0),
  };
}

export function hasOldImage({ annotations }: Run, { image = '' }: AnyContainer): boolean {
  return (annotations[IMAGE] ?? image) !== image;
}

/** The requests and limits that the run has now. */
export function resourcesOf(run: Run, resized: ReadonlyMap<string, string>): ResourceRequirements | undefined {
  const note = resized.get(run.id) ?? run.annotations[RESOURCES];
  return note === undefined ? undefined : (JSON.parse(note) as ResourceRequirements);
}
