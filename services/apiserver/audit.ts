import { ApiError } from '#api/errors';
import { keyOf } from '#api/meta';
import { flag, type FlagValues } from '#process/flags';
import type { Apiserver } from './apiserver.ts';
import { nodeNameOf } from './authentication/users.ts';
import { isRead, resourcePathOf } from './authorization/attributes.ts';
import type { ApiRequest } from './request.ts';
import { TokenBucket } from '#process/token-bucket';

export const auditFlags = {
  'audit-level': flag.choice(
    ['changes', 'all', 'none'],
    "Which requests the timeline records. `changes` is refusals, and users' writes, connections and reads of Secrets",
  ),
  'audit-max-per-second': flag.integer(200, 'Past this rate, audit records are only counted'),
};

const MAX_TEXT_LENGTH = 256;
const BURST_SECONDS = 5;
/** Pinnace's own processes record their decisions themselves. */
const OWN_PROCESS = /^system:(?:apiserver|kube-scheduler|kube-controller-manager|kube-proxy)$/;
const CHATTER = /^(?:leases|events)$|reviews$/;
const CONNECTIONS = new Set(['exec', 'attach', 'portforward', 'proxy']);

/** Hears of every request's end. `error` is what it failed with, if it did. */
export type Audit = (request: ApiRequest, error?: unknown) => void;

function isChange(request: ApiRequest): boolean {
  const { user, resource, subresource } = request;
  if (!resource || (isRead(request) && resource !== 'secrets' && !CONNECTIONS.has(subresource))) return false;
  return !CHATTER.test(resource) && !OWN_PROCESS.test(user.name) && nodeNameOf(user) === undefined;
}

const clip = (text: string): string => text.slice(0, MAX_TEXT_LENGTH);

/** Records who asked for what, and how it ended. It never sees a body, a query or an error's text, any of which may hold a secret. */
export function createAudit(flags: FlagValues<typeof auditFlags>, { timeline, clock, catalog }: Apiserver): Audit {
  const { 'audit-level': level, 'audit-max-per-second': rate } = flags;
  const budget = new TokenBucket(clock, rate, rate * BURST_SECONDS);
  let skipped = 0;

  return (request, error) => {
    const outcome = error === undefined ? 'Success' : error instanceof ApiError ? error.reason : 'InternalError';
    if (level === 'none' || (level === 'changes' && outcome !== 'Forbidden' && !isChange(request))) return;
    if (!budget.tryTake()) {
      skipped++;
      return;
    }
    const { user, verb, namespace, name, userAgent } = request;
    const kind = name && catalog.find(request)?.kind;
    const key = clip(kind && !kind.namespaced ? name : keyOf(request));
    const target = clip(
      request.resource ? `${resourcePathOf(request)} ${name ? key : namespace}`.trim() : request.path,
    );
    timeline.record({
      what: 'audit',
      object: kind ? `${kind.kind}/${key}` : undefined,
      message: `${clip(user.name)}: ${verb} ${target}${error === undefined ? '' : `: ${outcome}`}`,
      details: {
        user: clip(user.name),
        verb,
        outcome,
        userAgent: clip(userAgent),
        ...(user.impersonator && { impersonator: user.impersonator }),
        ...(skipped > 0 && { skippedBefore: skipped }),
      },
    });
    skipped = 0;
  };
}
