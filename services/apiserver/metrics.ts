import { Counter, Histogram } from 'prom-client';
import type { Resource } from './registry/resource.ts';

const requests = new Counter({
  name: 'apiserver_request_total',
  help: 'Requests for resources, through either door',
  labelNames: ['verb', 'resource', 'code'],
});
const durations = new Histogram({
  name: 'apiserver_request_duration_seconds',
  help: 'The time until a reply, or until a watch is set up',
  labelNames: ['verb'],
  buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5],
});

/** Only what is served is counted, so that callers cannot invent label values. */
export function countRequest(resource: Resource | undefined, verb: string, code: number, elapsedMs: number): void {
  if (!resource?.verbs.includes(verb)) return;
  requests.inc({ verb, resource: resource.kind.resource, code });
  durations.observe({ verb }, elapsedMs / 1000);
}
