import { ApiError, badRequest } from '#api/errors';
import type { Storage } from '../storage/storage.ts';

/** Undefined asks for the current state, and 0 for any. */
export function requestedVersion(options: URLSearchParams): number | undefined {
  const text = options.get('resourceVersion');
  if (!text) return undefined;
  if (!/^\d{1,20}$/.test(text)) throw badRequest(`invalid resource version: "${text}" is not a number`);
  return Number(text);
}

/** Resolves once memory is at least as new as asked. A version that etcd has not reached either is an error. */
export async function catchUpTo(storage: Storage, version: number | undefined): Promise<void> {
  if (version !== undefined && version <= storage.replica.version) return;
  await storage.barrier();
  const current = storage.replica.version;
  if (version === undefined || version <= current) return;
  throw new ApiError(504, 'Timeout', `Timeout: Too large resource version: ${version}, current: ${current}`, {
    causes: [{ reason: 'ResourceVersionTooLarge', message: 'Too large resource version' }],
    retryAfterSeconds: 1,
  });
}
