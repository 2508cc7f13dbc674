import { Aggregator } from './aggregation/aggregator.ts';
import type { Apiserver } from './apiserver.ts';
import { issuerDiscovery } from './authentication/issuer-discovery.ts';
import { servedGroups } from './discovery/groups.ts';
import { discoveryRoute } from './discovery/route.ts';
import { openApiRoute } from './openapi/route.ts';
import { aboutRoute } from './rest/about.ts';
import type { Route } from './rest/exchange.ts';

/** What REST serves besides the catalog's resources, in the order in which they are asked. */
export function createRoutes(api: Apiserver): Route[] {
  const aggregator = new Aggregator(api);
  return [
    aboutRoute(api.health),
    issuerDiscovery(api.pipeline.tokenIssuer),
    aggregator.route,
    discoveryRoute(() => aggregator.addTo(servedGroups(api.catalog))),
    openApiRoute(api),
  ];
}
