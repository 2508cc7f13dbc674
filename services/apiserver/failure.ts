import { ApiError, internalError } from '#api/errors';
import { messageOf } from '#process/errors';
import type { Logger } from '#process/log';

/** Anything else that a request throws is a fault of ours. It is logged, and costs only that request. */
export function asApiError(error: unknown, log: Logger): ApiError {
  if (error instanceof ApiError) return error;
  log.error({ err: error }, 'a request failed unexpectedly');
  return internalError(messageOf(error));
}
