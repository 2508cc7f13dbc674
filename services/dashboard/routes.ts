import type { Clock } from '#process/clock';
import { UserError } from '#process/errors';
import type { DashboardVerbs } from '#rpc/lab-verbs';
import { parseFault } from './fault.ts';
import type { Routes } from './server.ts';
import type { ReadLog } from './sources/logs.ts';
import type { Objects } from './sources/objects.ts';
import type { TimelineSource } from './sources/timeline.ts';
import type { View } from './view.ts';
import { activityView } from './views/activity.ts';
import { detailsOf } from './views/details.ts';
import { hostsView } from './views/hosts.ts';
import { searchFor } from './views/search.ts';
import { servicesView } from './views/services.ts';

/** The supervisor, the API and NATS each fail alone, and a view waits for none but the first. */
export interface Sources {
  readonly supervisor: DashboardVerbs;
  readonly objects: Objects;
  readonly apiSilentMs: () => number | undefined;
  readonly readLog: ReadLog;
  readonly timeline: TimelineSource;
  readonly clock: Clock;
}

async function view(typed: string, { supervisor, objects, apiSilentMs, timeline, clock }: Sources): Promise<View> {
  const lab = await supervisor.state({});
  const [search, nowMs] = [searchFor(typed), clock.nowMs()];
  return {
    runtime: lab.runtime,
    faults: lab.faults,
    apiSilentMs: apiSilentMs(),
    hasTimeline: timeline.isLive,
    ...hostsView(lab, objects, search),
    services: servicesView(objects, (object) => timeline.history.rates(object, nowMs), search),
    ...activityView(timeline.history, search, nowMs),
  };
}

/** The pod comes from the cache, so the path to its log is made of names that the API has accepted. */
function log(query: URLSearchParams, { objects, readLog }: Sources): Promise<string> {
  const pod = objects.pods.get(query.get('pod') ?? '');
  if (!pod) throw new UserError('there is no such pod');
  return readLog(pod, query.get('container') ?? '');
}

export function routesOver(sources: Sources): Routes {
  const { supervisor, objects, timeline } = sources;
  const routes: Record<string, (query: URLSearchParams, body: string) => unknown> = {
    'GET /api/view': (query) => view(query.get('search') ?? '', sources),
    'GET /api/details': (query) => detailsOf(query.get('object') ?? '', objects, timeline.history),
    'GET /api/log': (query) => log(query, sources),
    'POST /api/faults': (_, body) => supervisor.chaos(parseFault(body)),
  };
  return new Map(Object.entries(routes));
}
