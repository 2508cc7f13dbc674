import { messageOf } from '#process/errors';

/** A step failed for a reason that the pod's status and events show, such as `ErrImagePull`. */
export class StepError extends Error {
  readonly reason: string;
  /** Replaces the usual back-off. */
  readonly retryAtMs: number | undefined;

  constructor(reason: string, message: string, retryAtMs?: number) {
    super(message);
    this.reason = reason;
    this.retryAtMs = retryAtMs;
  }
}

/** Gives a reason to any failure of `work` that does not have one. */
export async function failingAs<T>(reason: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof StepError ? error : new StepError(reason, messageOf(error));
  }
}
