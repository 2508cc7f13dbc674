import type { Status, StatusDetails } from '#api/types';
import { describeFieldError, type FieldError, fieldErrorReason } from './field-error.ts';

/** A refusal by the API. It crosses the wire as a Status. */
export class ApiError extends Error {
  readonly code: number;
  readonly reason: string;
  readonly details: StatusDetails | undefined;

  constructor(code: number, reason: string, message: string, details?: StatusDetails) {
    super(message);
    this.code = code;
    this.reason = reason;
    this.details = details;
  }

  static fromStatus({ code = 500, reason = '', message = '', details }: Status): ApiError {
    return new ApiError(code, reason, message, details);
  }

  toStatus(): Status {
    const { message, reason, details, code } = this;
    return {
      kind: 'Status',
      apiVersion: 'v1',
      metadata: {},
      status: 'Failure',
      message,
      reason: reason || undefined,
      details,
      code,
    };
  }
}

/** Whether the API refused with one of these reasons, such as `NotFound`. */
export const hasReason = (error: unknown, ...reasons: string[]): error is ApiError =>
  error instanceof ApiError && reasons.includes(error.reason);

export interface GroupResource {
  readonly group: string;
  readonly resource: string;
}

/** `deployments.apps`, or `pods` in the core group. */
export const qualifiedName = ({ group, resource }: GroupResource): string =>
  group ? `${resource}.${group}` : resource;

const about = ({ group, resource }: GroupResource, name: string): StatusDetails => ({
  name: name || undefined,
  group: group || undefined,
  kind: resource || undefined,
});

export const badRequest = (message: string): ApiError => new ApiError(400, 'BadRequest', message);

export const unauthorized = (): ApiError => new ApiError(401, 'Unauthorized', 'Unauthorized');

export function forbidden(resource: GroupResource, name: string, why: string): ApiError {
  const subject = resource.resource ? `${qualifiedName(resource)}${name && ` "${name}"`} is ` : '';
  return new ApiError(403, 'Forbidden', `${subject}forbidden: ${why}`, about(resource, name));
}

export const notFound = (resource: GroupResource, name: string): ApiError =>
  new ApiError(404, 'NotFound', `${qualifiedName(resource)} "${name}" not found`, about(resource, name));

export const noSuchPath = (): ApiError =>
  new ApiError(404, 'NotFound', 'the server could not find the requested resource', {});

export const methodNotAllowed = (): ApiError =>
  new ApiError(405, 'MethodNotAllowed', 'the server does not allow this method on the requested resource', {});

export const notAcceptable = (message: string): ApiError => new ApiError(406, 'NotAcceptable', message);

export const alreadyExists = (resource: GroupResource, name: string): ApiError =>
  new ApiError(409, 'AlreadyExists', `${qualifiedName(resource)} "${name}" already exists`, about(resource, name));

export function conflict(resource: GroupResource, name: string, why: string): ApiError {
  const message = `Operation cannot be fulfilled on ${qualifiedName(resource)} "${name}": ${why}`;
  return new ApiError(409, 'Conflict', message, about(resource, name));
}

export const expired = (message: string): ApiError => new ApiError(410, 'Expired', message);

export const tooLarge = (why: string): ApiError =>
  new ApiError(413, 'RequestEntityTooLarge', `Request entity too large: ${why}`);

export const unsupportedMediaType = (message: string): ApiError => new ApiError(415, 'UnsupportedMediaType', message);

/** A body can hold a million faults, and nobody reads past the first few. */
const MAX_REPORTED_FIELD_ERRORS = 200;

export function invalid(
  { group, kind }: { group: string; kind: string },
  name: string,
  errors: FieldError[],
): ApiError {
  const causes = errors.slice(0, MAX_REPORTED_FIELD_ERRORS).map((error) => ({
    reason: fieldErrorReason(error),
    message: describeFieldError(error),
    field: error.path,
  }));
  const lines = [...new Set(causes.map(({ field, message }) => `${field}: ${message}`))];
  const summary = lines.length === 1 ? lines.join('') : `[${lines.join(', ')}]`;
  const subject = { group, resource: kind };
  const message = `${qualifiedName(subject)} "${name}" is invalid: ${summary}`;
  return new ApiError(422, 'Invalid', message, { ...about(subject, name), causes });
}

/** For a request that is well formed and cannot be carried out, where no field is to blame. */
export const unprocessable = (message: string): ApiError => new ApiError(422, 'Invalid', message, {});

export const tooManyRequests = (message: string, retryAfterSeconds: number): ApiError =>
  new ApiError(429, 'TooManyRequests', message, { retryAfterSeconds });

export const internalError = (why: string): ApiError =>
  new ApiError(500, 'InternalError', `Internal error occurred: ${why}`, { causes: [{ message: why }] });

/** The request was not carried out. */
export const unavailable = (message: string): ApiError => new ApiError(503, 'ServiceUnavailable', message);

/** The request may have been carried out. It has no retry hint, because a client would repeat the write. */
export const unknownOutcome = (why: string): ApiError =>
  new ApiError(504, 'Timeout', `Timeout: ${why}; the request may or may not have taken effect`, {});
