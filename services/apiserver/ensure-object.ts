import type { Draft, Kind, KubeObject } from '#api/kind';
import { unlessRefused } from '#client/client';
import type { Apiserver } from './apiserver.ts';

/**
 * Creates an object that every cluster has, or lets `mend` return a better version of the one that is there.
 * Other apiservers may be doing the same, so losing a race is as good as winning it.
 */
export async function ensureObject<T extends KubeObject>(
  { storage, client }: Apiserver,
  kind: Kind<T>,
  draft: Draft<T>,
  mend?: (stored: T) => Draft<T> | undefined,
): Promise<void> {
  const stored = storage.get(kind, { namespace: draft.metadata.namespace, name: draft.metadata.name ?? '' });
  const mended = stored && mend?.(stored);
  if (!stored) await unlessRefused(client.create(kind, draft), 'AlreadyExists');
  else if (mended) await unlessRefused(client.update(kind, mended), 'Conflict');
}
