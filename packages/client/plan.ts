import type { Draft, Kind, KubeObject } from '#api/kind';
import type { DeleteOptions } from '#api/types';
import type { Happening } from '#process/timeline/record';

/** An object that may have a status. */
export type Subject = KubeObject & { status?: unknown };

export interface PlannedEvent {
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
  /** The plan's subject, unless given. */
  readonly about?: KubeObject;
}

export const normal = (reason: string, message: string): PlannedEvent => ({ type: 'Normal', reason, message });
export const warning = (reason: string, message: string): PlannedEvent => ({ type: 'Warning', reason, message });

/** What to say once a write has committed. The functions get the object's name, which the apiserver may have chosen. */
export interface Report {
  readonly event?: (name: string) => PlannedEvent;
  /** For the timeline. Unless it says otherwise, the object is the one written and the cause is the plan's subject. */
  readonly happening?: Happening;
}

type Change =
  | { readonly verb: 'create'; readonly object: Draft<KubeObject> }
  | { readonly verb: 'update'; readonly object: KubeObject }
  | { readonly verb: 'patch'; readonly object: KubeObject; readonly patch: object; readonly subresource?: string }
  | { readonly verb: 'delete'; readonly object: KubeObject; readonly options: DeleteOptions };

export type Write = Change & Report & { readonly kind: Kind };

/** What a controller wants done about one object, its subject. Making a plan changes nothing. */
export type Plan<T extends Subject> = PlanWith<T['status']>;

interface PlanWith<Status> {
  /** They may commit in any order. A write that must follow another belongs in the next plan. */
  readonly writes?: readonly Write[];
  /** Written after the writes, if it differs from the subject's. */
  readonly status?: Status;
  /** Takes the place of `status` when the apiserver refuses a create. */
  readonly statusIfRefused?: (why: string) => Status;
  readonly events?: readonly PlannedEvent[];
  /** When to plan again, on the wall clock, if nothing changes before. */
  readonly wakeAtMs?: number;
  /** Caches lag, each by its own amount. This drops the plan unless a read shows the subject to be as it was seen. */
  readonly onlyIfCurrent?: boolean;
}

export const create = <T extends KubeObject>(kind: Kind<T>, object: NoInfer<Draft<T>>, report?: Report): Write => ({
  verb: 'create',
  kind,
  object,
  ...report,
});

/** Commits only if the object has not changed since it was seen. */
export const update = <T extends KubeObject>(kind: Kind<T>, object: NoInfer<T>, report?: Report): Write => ({
  verb: 'update',
  kind,
  object,
  ...report,
});

/** A strategic merge patch, which others' changes do not disturb. It leaves a newer object of the same name alone. */
export function patch(
  kind: Kind,
  object: KubeObject,
  changes: { metadata?: object; spec?: object; status?: object },
  report?: Report,
): Write {
  const body = { ...changes, metadata: { ...changes.metadata, uid: object.metadata.uid } };
  return { verb: 'patch', kind, object, patch: body, subresource: changes.status && 'status', ...report };
}

export const remove = (kind: Kind, object: KubeObject, report?: Report, options: DeleteOptions = {}): Write => ({
  verb: 'delete',
  kind,
  object,
  options,
  ...report,
});

/** The soonest of some times. With none it is infinite, which never comes. */
export const soonest = (timesMs: readonly (number | undefined)[]): number =>
  timesMs.reduce<number>((first, atMs = Infinity) => Math.min(first, atMs), Infinity);
