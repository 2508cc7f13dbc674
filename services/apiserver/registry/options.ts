// Reads a request's options: REST's query string, or what a gRPC call has in its place.
import { type ApiError, badRequest, invalid } from '#api/errors';
import { type FieldError, fieldError } from '#api/field-error';
import type { ApiRequest } from '../request.ts';

const OPTIONS_KINDS: Record<string, string> = {
  create: 'CreateOptions',
  update: 'UpdateOptions',
  patch: 'PatchOptions',
  delete: 'DeleteOptions',
  deletecollection: 'DeleteOptions',
};
const MAX_MANAGER_LENGTH = 128;

export const invalidOption = ({ verb }: Pick<ApiRequest, 'verb'>, error: FieldError): ApiError =>
  invalid({ group: 'meta.k8s.io', kind: OPTIONS_KINDS[verb] ?? 'ListOptions' }, '', [error]);

/** As in Go, anything but `false` and `0` is true. */
export function booleanOption(options: URLSearchParams, name: string): boolean | undefined {
  const text = options.get(name);
  return text === null ? undefined : text !== '0' && text.toLowerCase() !== 'false';
}

export function integerOption(options: URLSearchParams, name: string): number | undefined {
  const text = options.get(name);
  if (!text) return undefined;
  if (!/^-?\d{1,19}$/.test(text)) throw badRequest(`${name} must be a whole number, not "${text}"`);
  return Number(text);
}

export function isDryRun(request: ApiRequest, values: string[] = request.options.getAll('dryRun')): boolean {
  if (values.some((value) => value !== 'All'))
    throw invalidOption(request, fieldError.notSupported('dryRun', values, ['All']));
  return values.length > 0;
}

export function fieldValidationOf(request: ApiRequest): 'Ignore' | 'Warn' | 'Strict' {
  const mode = request.options.get('fieldValidation') || 'Warn';
  if (mode === 'Ignore' || mode === 'Warn' || mode === 'Strict') return mode;
  throw invalidOption(request, fieldError.notSupported('fieldValidation', mode, ['', 'Ignore', 'Strict', 'Warn']));
}

/** Who comes to own the fields that a write sets. */
export function managerOf(request: ApiRequest): string {
  const named = request.options.get('fieldManager');
  if (!named) return request.userAgent.split('/', 1).join('').slice(0, MAX_MANAGER_LENGTH) || 'unknown';
  if (named.length > MAX_MANAGER_LENGTH)
    throw invalidOption(request, fieldError.tooLong('fieldManager', MAX_MANAGER_LENGTH));
  return named;
}
