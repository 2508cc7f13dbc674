import { type ApiError, forbidden } from '#api/errors';
import type { Kind, KubeObject } from '#api/kind';
import type { AdmissionRequest } from '../pipeline.ts';
import type { MaybePromise } from '../request.ts';

export type Operation = AdmissionRequest['operation'];

/** An admission plugin is a function that returns a few of these. A hook refuses by throwing. */
export interface Hook {
  /** All mutating hooks run before the first validating one, so that what is validated is what is stored. */
  readonly stage: 'mutate' | 'validate';
  /** Unless given, the hook sees every write and every connection. */
  readonly applies?: (admission: AdmissionRequest) => boolean;
  readonly run: (admission: AdmissionRequest) => MaybePromise<void>;
}

/** Runs hooks on a write. */
export type Stage = Hook['run'];

export interface When {
  readonly operations: readonly Operation[];
  /** `''` is the object itself, and is all that the hook sees unless this is given. */
  readonly subresources?: readonly string[];
}

export const CREATE: When = { operations: ['CREATE'] };
export const CREATE_OR_UPDATE: When = { operations: ['CREATE', 'UPDATE'] };
export const DELETE: When = { operations: ['DELETE'] };
/** The writes that can add a container to a pod or change its image. */
export const CONTAINERS_CHANGE: When = { operations: ['CREATE', 'UPDATE'], subresources: ['', 'ephemeralcontainers'] };

/** `object` is what was sent, or on a DELETE what is stored. */
type Action<T extends KubeObject> = (object: T, admission: AdmissionRequest<T>) => MaybePromise<void>;

const hookAt =
  (stage: Hook['stage']) =>
  <T extends KubeObject>(
    { group, kind }: Kind<T>,
    { operations, subresources = [''] }: When,
    action: Action<NoInfer<T>>,
  ): Hook => ({
    stage,
    applies: (admission) =>
      admission.kind.kind === kind &&
      admission.kind.group === group &&
      operations.includes(admission.operation) &&
      subresources.includes(admission.request.subresource),
    run: (admission) => action((admission.object ?? admission.before) as T, admission as AdmissionRequest<T>),
  });

/** A hook that changes objects of one kind in place. What it adds must come with its defaults. */
export const mutating = hookAt('mutate');
export const validating = hookAt('validate');

export const refuse = ({ request, name, object }: AdmissionRequest, why: string): ApiError =>
  forbidden(request, name || object?.metadata?.generateName || '', why);

/** Several reasons as one, the way that clients are used to. */
export const listReasons = (reasons: readonly string[]): string =>
  reasons.length === 1 ? reasons.join('') : `[${reasons.join(', ')}]`;
