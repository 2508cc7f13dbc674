import { tooManyRequests } from '#api/errors';
import { isObject } from '#api/json-value';
import type { Event, EventsEvent } from '#api/types';
import type { Clock } from '#process/clock';
import { UserError } from '#process/errors';
import { TokenBucket } from '#process/token-bucket';
import type { Apiserver } from '../../apiserver.ts';
import { ExpiringCache } from '../../expiring-cache.ts';
import type { AdmissionRequest } from '../../pipeline.ts';
import type { ApiRequest } from '../../request.ts';
import { type ConfigurationFlags, readPluginConfiguration } from '../configuration.ts';
import type { Hook } from '../plugin.ts';

const DEFAULT_CACHE_SIZE = 4096;

function sourceAndObject({ object }: AdmissionRequest): string {
  const event = object as Partial<Event & EventsEvent>;
  const { kind, namespace, name, uid } = event.involvedObject ?? event.regarding ?? {};
  return JSON.stringify([
    event.source ?? event.deprecatedSource,
    event.reportingController,
    kind,
    namespace,
    name,
    uid,
  ]);
}

/** Events with the same key share a bucket. */
const KEYS = new Map<unknown, (admission: AdmissionRequest) => string>([
  ['Server', () => ''],
  ['Namespace', ({ request }) => request.namespace],
  ['User', ({ request }) => request.user.name],
  ['SourceAndObject', sourceAndObject],
]);

const isPositive = (value: unknown): value is number => typeof value === 'number' && value > 0;

/** The limit answers with why it refuses, if it does. */
function createLimit(
  settings: unknown,
  file: string,
  clock: Clock,
): (admission: AdmissionRequest) => string | undefined {
  const { type, qps, burst, cacheSize } = isObject(settings) ? settings : ({} as Record<string, unknown>);
  const keyOf = KEYS.get(type);
  if (!keyOf || !isPositive(qps) || !isPositive(burst)) {
    throw new UserError(
      `${file}: each limit needs a qps and a burst above 0, and a type: ${[...KEYS.keys()].join(', ')}`,
    );
  }
  const buckets = new ExpiringCache<TokenBucket>(clock, isPositive(cacheSize) ? cacheSize : DEFAULT_CACHE_SIZE);
  return (admission) => {
    const key = keyOf(admission);
    const bucket = buckets.set(key, buckets.get(key) ?? new TokenBucket(clock, qps, burst), Infinity);
    return bucket.tryTake() ? undefined : `limit reached on type ${String(type)} for key ${key}`;
  };
}

/** Keeps a flood of Events from crowding out everything else. */
export function eventRateLimit({ clock }: Apiserver, flags: ConfigurationFlags): Hook[] {
  const { settings, file } = readPluginConfiguration(flags, 'EventRateLimit');
  if (!Array.isArray(settings['limits'])) throw new UserError(`${file}: EventRateLimit needs a list of limits`);
  const limits = settings['limits'].map((limit) => createLimit(limit, file, clock));
  // A write that is tried again passes admission again, and is still one event.
  const verdicts = new WeakMap<ApiRequest, string | undefined>();
  return [
    {
      stage: 'validate',
      applies: ({ request, object, dryRun }) => request.resource === 'events' && object !== undefined && !dryRun,
      run(admission) {
        const { request } = admission;
        if (!verdicts.has(request)) verdicts.set(request, limits.map((limit) => limit(admission)).find(Boolean));
        const why = verdicts.get(request);
        // With no time to retry after, a client drops the event instead of adding to the flood.
        if (why) throw tooManyRequests(why, 0);
      },
    },
  ];
}
